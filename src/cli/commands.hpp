// What each command is asked to do, apart from how the command line spells it. Each returns the
// exit status, or throws.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "cohist/axis.hpp"
#include "cohist/options.hpp"
#include "src/experiment/bench/settings.hpp"
#include "src/experiment/generator.hpp"
#include "src/io/sample_file.hpp"

namespace cohist::cli {

using NumberPair = std::pair<Number, Number>;

struct CountRequest {
  std::vector<std::string> files;
  io::RawLayout raw;
  std::optional<std::uint64_t> bins;
  std::optional<NumberPair> range;
  std::optional<std::vector<Number>> edges;
  std::optional<unsigned> bits;
  bool clamp = false;
  Options options;
  bool verify = false;
  std::string format = "chart";
  std::optional<std::string> output;
};
int run_count(const CountRequest& request);

/// Chai's defaults.
struct HstiRequest {
  std::optional<int> device;
  unsigned block_threads = 256;
  unsigned blocks = 16;
  unsigned threads = 4;
  unsigned warm_ups = 5;
  unsigned repetitions = 50;
  std::optional<Split> split;
  std::uint64_t samples = std::uint64_t{1536} * 1024;
  std::uint64_t bins = 256;
  std::optional<std::string> file;
  std::optional<Worklist> worklist;
  std::optional<std::uint64_t> chunk_bytes;
};
int run_hsti(const HstiRequest& request);

int run_info();

struct GenerateRequest {
  experiment::Recipe recipe;
  std::uint64_t samples = std::uint64_t{1536} * 1024;
  std::optional<io::DataType> data_type;
  std::optional<unsigned> bits;
  std::optional<NumberPair> range;
  std::string output;
};
int run_generate(const GenerateRequest& request);

struct BenchRequest {
  experiment::bench::Settings settings;
  std::string format = "table";
  std::optional<std::string> output;
};
int run_bench(const BenchRequest& request);

}  // namespace cohist::cli
