#include "src/experiment/bench/file_suite.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "src/experiment/bench/cpu_peers.hpp"
#include "src/io/file_error.hpp"
#include "src/io/mapping.hpp"
#include "src/io/output.hpp"
#include "src/io/reader.hpp"
#include "support/host.hpp"
#include "support/waiting.hpp"

namespace cohist::experiment::bench {
namespace {

constexpr std::size_t read_bytes = 256 << 10;

double time_reading(const std::string& path, std::uint64_t bytes) {
  const support::Stopwatch clock;
  const io::InputFile file(path);
  bool whole = true;
#pragma omp parallel reduction(&& : whole)
  {
    std::vector<char> buffer(read_bytes);
#pragma omp for schedule(dynamic, 8)
    for (std::uint64_t offset = 0; offset < bytes; offset += read_bytes) {
      whole = pread(file.descriptor(), buffer.data(), read_bytes, static_cast<off_t>(offset)) > 0 &&
              whole;
    }
  }
  if (!whole) throw io::FileError(path, "it could not be read");
  return clock.seconds();
}

double time_mapping(const std::string& path, std::uint64_t bytes) {
  const support::Stopwatch clock;
  const io::InputFile file(path);
  read_host(io::Mapping(file, 0, bytes).bytes().data(), bytes);
  return clock.seconds();
}

double time_counting(const std::string& path, const Input& input, Engine& engine) {
  const Case& which = input.workload.which();
  Histogram histogram(which.axis);
  const support::Stopwatch clock;
  io::Reader({path}, {io::DataType{which.type, std::endian::native}, 0})
      .read(support::usable_cores(), [&](const io::Block& block) {
        engine.fill(histogram, block.columns.front(), {.devices = std::vector<int>()});
      });
  const double seconds = clock.seconds();
  if (const auto difference = input.workload.reference(input.bytes).difference(histogram)) {
    throw Error("wrong result for a file: " + *difference);
  }
  return seconds;
}

}  // namespace

CachedFile::CachedFile(const Input& input)
    : path_(std::filesystem::temp_directory_path() / fmt::format("cohist-bench-{}", getpid())) {
  io::save(path_, {reinterpret_cast<const char*>(input.data), input.bytes});
}

CachedFile::~CachedFile() {
  unlink(path_.c_str());
}

void files(Harness& harness, const Workload& workload, std::uint64_t bytes) {
  const Input input = harness.lay_out(workload, Memory::pageable, bytes);
  const CachedFile file(input);
  Engine engine;
  const Timings timings = harness.time_in_turn(
      "files", input,
      {{"pread", [&](const Input&, Row&) { return time_reading(file.path(), input.bytes); }},
       {"mapped read", [&](const Input&, Row&) { return time_mapping(file.path(), input.bytes); }},
       {"CPU only", [&](const Input&, Row&) { return time_counting(file.path(), input, engine); }},
       harness.cohist("from memory", {.devices = std::vector<int>()})});
  const double reading = std::min(timings.at("pread").seconds, timings.at("mapped read").seconds);
  harness.score({"cached file: over the same threads only reading it", 0.8}, input,
                reading / timings.at("CPU only").seconds);
}

}  // namespace cohist::experiment::bench
