#include "src/cli/sweep_setup.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>
#include <span>
#include <tuple>

#include "src/cli/console.hpp"
#include "src/cli/sweep_values.hpp"
#include "src/core/number_text.hpp"
#include "src/experiment/presets.hpp"
#include "src/io/file_error.hpp"
#include "src/io/reader.hpp"
#include "src/io/text.hpp"
#include "support/host.hpp"

namespace cohist::cli {
namespace {

namespace sweep = experiment::sweep;
using enum sweep::Setting;

constexpr std::uint64_t usual_bytes = 100 << 20;

/// All chosen channels, one block after another.
Samples read_whole(const std::string& path, const io::ReadOptions& reading,
                   std::vector<std::byte>& bytes) {
  io::Reader reader({path}, reading);
  const io::DataType stored = reader.contents().data_type;
  const std::uint64_t most = support::physical_memory_bytes() / 4;
  if (reader.lies_in_place()) bytes.reserve(std::min(reader.bytes().value_or(0), most));
  reader.read(1, [&](const io::Block& block) {
    const auto* const first = static_cast<const std::byte*>(block.columns.front().data);
    const std::uint64_t more = block.columns.front().count * size_of(stored.type);
    if (bytes.size() + more > most)
      throw io::FileError(
          path, "a sweep holds its samples, and they are over a quarter of this machine's memory");
    bytes.insert(bytes.end(), first, first + more);
  });
  std::ranges::for_each(reader.notes(), say);
  return {bytes.data(), bytes.size() / size_of(stored.type), stored.type, stored.byte_order};
}

/// Returns the size to count unless one is asked for.
std::uint64_t choose_source(const SweepRequest& request, SweepSetup& setup) {
  sweep::Source& source = setup.source;
  source.axis = request.axis;
  if (!request.grid[bins].empty()) source.axis.bins = std::stoull(request.grid[bins].front());
  std::uint64_t bytes = usual_bytes;
  if (request.file) {
    source.file = read_whole(*request.file, request.reading, setup.file.emplace());
    if (source.file->count == 0) throw io::FileError(*request.file, "it holds no samples to time");
    setup.data = io::valid_text(std::filesystem::path(*request.file).filename().string()) + ", ";
    bytes = source.file->count * size_of(source.type());
  } else if (request.preset) {
    const experiment::PresetSpec preset = experiment::find_preset(*request.preset);
    source.spec = preset.spec;
    source.axis = source.axis.over(preset.axis);
    setup.data = "preset " + *request.preset + ", ";
    bytes = preset.samples * size_of(source.type());
  } else {
    source.spec.data_type = request.reading.data_type.value_or(io::DataType{});
    experiment::AxisRule values = request.axis;
    if (values.edges) values.range = {values.edges->front(), values.edges->back()};
    std::tie(source.spec.lo, source.spec.hi) =
        experiment::value_range(values, source.type(), false);
    experiment::check_spec(source.spec);
  }
  source.spec.seed = request.procedure.seed;
  setup.data += source.file ? io::DataType{source.type(), source.file->byte_order}.name()
                            : source.spec.data_type.name();
  // A wrong axis is wrong usage, and not a reason to skip every combination.
  (void)source.axis.axis(source.type(), [&] { return Extent{source.type()}; });
  return bytes;
}

/// FNV-1a, which is the same in every build.
std::string checksum_of(std::span<const std::byte> bytes) {
  std::uint64_t sum = 0xcbf29ce484222325;
  for (const std::byte byte : bytes)
    sum = (sum ^ std::to_integer<std::uint64_t>(byte)) * 0x100000001b3;
  return fmt::format("{:016x}", sum);
}

std::string axis_text(const experiment::AxisRule& rule) {
  if (rule.bits) return fmt::format("{} bits", *rule.bits);
  if (rule.range)
    return core::exact_text(rule.range->first) + " to " + core::exact_text(rule.range->second);
  if (!rule.edges) return rule.bins ? "the data's range" : "the usual";
  std::string text = "edges";
  for (const Number edge : *rule.edges) text.append(" ").append(core::exact_text(edge));
  return text;
}

}  // namespace

SweepSetup::SweepSetup(const SweepRequest& request)
    : grid(request.grid), procedure(request.procedure) {
  const std::uint64_t bytes = choose_source(request, *this);
  record = {describe_machine(), request.arguments, procedure.seed, {}};
  const bool has_gpu = !record.machine.gpus.empty() && procedure.devices != std::vector<int>();
  procedure.engine_picks_threads = grid[threads].empty();

  const auto unless_given = [&](sweep::Setting setting, const std::string& value) {
    if (grid[setting].empty()) grid[setting] = {value};
  };
  unless_given(policy, "adaptive");
  unless_given(kernel, "tuned");
  unless_given(partition, "input");
  unless_given(threads, std::to_string(record.machine.cores));
  unless_given(bins, std::to_string(source.axis.bin_count()));
  unless_given(size, std::to_string(bytes));
  unless_given(distribution, file ? "file" : std::string(name_of(source.spec.distribution)));
  unless_given(place, has_gpu ? "pinned" : "pageable");
  unless_given(load, "0");
  if (grid[alpha].empty()) {
    const bool needs_static = std::ranges::count(grid[partition], "output") > 0;
    const bool curve = has_gpu && (needs_static || sweep::swept_settings(grid).empty());
    grid[alpha] = parse_values(alpha, curve ? "0:1:0.1,dynamic" : "dynamic");
    if (needs_static && !has_gpu) grid[alpha] = {"1"};
  }
  for (const sweep::Setting setting : sweep::all_settings) unless_given(setting, "");

  points = sweep::points_of(grid);
  if (has_gpu) std::ranges::copy(sweep::missing_baselines(points), std::back_inserter(points));
  record.conditions = {
      {"data", data},
      {"axis", axis_text(source.axis)},
      {"file_samples", file ? std::to_string(source.file->count) : ""},
      {"file_checksum", file ? checksum_of(*file) : ""},
      {"column", fmt::format("{}", fmt::join(request.reading.columns, ","))},
      {"channel", fmt::format("{}", fmt::join(request.reading.channels, ","))},
      {"devices",
       procedure.devices ? fmt::format("[{}]", fmt::join(*procedure.devices, ",")) : "default"},
      {"threads", procedure.engine_picks_threads ? "default" : "given"}};
  if (!file && grid[distribution].size() == 1) data += ", " + grid[distribution].front();
}

}  // namespace cohist::cli
