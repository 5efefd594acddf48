// What each command is asked to do, apart from how the command line spells it. Each returns the
// exit status, or throws.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "cohist/axis.hpp"
#include "cohist/report.hpp"
#include "src/cli/axis_flags.hpp"
#include "src/experiment/bench/settings.hpp"
#include "src/experiment/generator.hpp"
#include "src/experiment/sweep/point.hpp"
#include "src/experiment/sweep/procedure.hpp"
#include "src/io/output.hpp"
#include "src/io/read_options.hpp"
#include "src/report/result.hpp"

namespace cohist::cli {

struct Presentation {
  static constexpr std::size_t max_outputs = 8;

  [[nodiscard]] static bool is_figure(const std::string& output) {
    return io::ending_of(output) == ".svg";
  }

  /// Whether there is a chart or a figure for a person, and whether there are numbers for programs.
  [[nodiscard]] bool draws() const {
    return format == "chart" || std::ranges::any_of(outputs, is_figure);
  }
  [[nodiscard]] bool gives_numbers() const {
    return format != "chart" || !std::ranges::all_of(outputs, is_figure);
  }

  std::string format = "chart";
  report::View view;
  std::optional<std::string> x_label;
  std::vector<std::string> outputs;
};

struct CountRequest {
  std::vector<std::string> files;
  std::optional<std::string> preset;
  io::ReadOptions reading;
  AxisFlags axes;
  Memory place = Memory::pageable;
  bool clamp = false;
  Options options;
  bool verify = false;
  Presentation presentation;
  std::optional<std::string> trace;
};
int run_count(const CountRequest& request);

struct StatsRequest {
  CountRequest input;  ///< its files, how to read them, and who counts
  std::vector<std::string> percentiles{"1", "5", "25", "50", "75", "95", "99"};
  bool each_file = false;
  std::string format = "table";
};
int run_stats(const StatsRequest& request);

/// For show and merge.
struct SavedRequest {
  std::vector<std::string> files;
  Presentation presentation;
  std::optional<experiment::NumberPair> range;  ///< to zoom in on
};
int run_show(const SavedRequest& request);
int run_merge(const SavedRequest& request);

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
  Options methods;  ///< the worklist, chunk, policy, kernel and partition
};
int run_hsti(const HstiRequest& request);

int run_info();

struct GenerateRequest {
  experiment::GeneratorSpec spec;
  std::uint64_t samples = std::uint64_t{1536} * 1024;
  std::optional<io::DataType> data_type;
  experiment::AxisRule values;  ///< its range or bits
  std::string output;
};
int run_generate(const GenerateRequest& request);

struct BenchRequest {
  experiment::bench::Settings settings;
  std::string format = "table";
  std::optional<std::string> output;
};
int run_bench(const BenchRequest& request);

struct SweepRequest {
  std::vector<std::string> arguments;  ///< as they were given, for the record
  std::optional<std::string> file;
  std::optional<std::string> preset;
  io::ReadOptions reading;
  experiment::AxisRule axis;     ///< without its bins
  experiment::sweep::Grid grid;  ///< empty where nothing was asked for
  experiment::sweep::Procedure procedure;
  std::string folder = "results";
  bool resume = false;
  std::optional<std::string> trace;
};
int run_sweep(const SweepRequest& request);

}  // namespace cohist::cli
