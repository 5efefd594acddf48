// Every decision about a run, as pure functions of the machine, the input and the options.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "src/engine/binning/binning.hpp"
#include "src/engine/input.hpp"
#include "src/engine/plan/settings.hpp"
#include "support/worklist/sides.hpp"

namespace cohist::engine {

// With the worklist's counters, this fits the 16 MiB that may be managed.
inline constexpr kernels::Cell max_shared_words = (14U << 20) / sizeof(std::uint64_t);

/// `cold` is a GPU that has not been started, and may not be there at all.
enum class GpuState : std::uint8_t { absent, cold, ready };

struct Processors {
  unsigned cores = 1;
  GpuState gpu = GpuState::absent;
  unsigned gpus = 1;  ///< that take part, unless `gpu` is absent
  bool concurrent_managed_access = false;
  std::string why_absent{};
};

/// The 64-bit words in which a run gathers its result. A count takes one, and a Sum several.
struct TotalsShape {
  kernels::Cell cpu_words = 0;       ///< the CPU adds to the first words
  kernels::Cell first_gpu_word = 0;  ///< not 0 only if the sides divide the bins
  kernels::Cell gpu_words = cpu_words;
  kernels::Summing summing = kernels::Summing::counts;
  std::uint64_t bins = 1;      ///< for a static alpha to divide
  std::uint64_t segments = 1;  ///< a thread's table holds the words of one

  [[nodiscard]] kernels::Cell words() const { return first_gpu_word + gpu_words; }
};

struct PlanInputs {
  const Input& input;
  const Settings& settings;
  TotalsShape totals;
  Processors processors;
};

/// What an automatic split chooses from. Those from `gpu` on use the GPU.
enum class Strategy : std::uint8_t {
  as_asked,  ///< the split is not automatic
  few,
  one_thread,
  cpu,
  gpu,
  both_host,  ///< with pageable input, a thread stages while it does that faster than it counts
  both_with_feeders,  ///< some threads only stage, which keeps the link busier
  both_shared,
};
inline constexpr std::size_t strategy_count = 8;

/// The strategies that could be the fastest, the likeliest first.
[[nodiscard]] std::vector<Strategy> promising_strategies(const PlanInputs& inputs);

struct Plan {
  bool few = false;  ///< so few samples that the calling thread takes them with no worklist
  Worklist worklist = Worklist::host;
  std::uint64_t chunk_samples = 1;
  bool blocks_claim = false;  ///< for themselves, from the managed counter
  std::optional<support::Parts> parts{};

  unsigned cpu_workers = 0;
  bool private_tables = true;

  unsigned gpus = 0;
  bool gpu_joins_late = false;
  bool staged = false;   ///< threads copy the GPU's input into pinned memory
  unsigned feeders = 0;  ///< further threads, which only stage; with none, the CPU workers do it

  std::string note{};

  [[nodiscard]] unsigned threads() const { return cpu_workers + feeders; }

  /// Whether threads stage what blocks have claimed, through the StagingRing. Otherwise a thread
  /// that stages makes the claim and the launch too.
  [[nodiscard]] bool serves_blocks() const { return staged && blocks_claim; }

  /// The threads that may claim, stage and launch for a GPU, each on a queue of its own.
  [[nodiscard]] unsigned stagers() const;
  [[nodiscard]] unsigned staging_queues() const { return support::divide_up(stagers(), gpus); }

  /// The size of a staging buffer.
  [[nodiscard]] std::size_t staging_bytes() const;
};

/// Whether a column is counted sooner as a copy in 32 bits, if its axis is yet to be planned.
[[nodiscard]] bool pays_to_widen(const Input& input, unsigned column, const Options& options);

/// Whether to find each sample's slot from the edges, if the axis is yet to be planned.
[[nodiscard]] bool pays_to_find_slots(const Input& input, const Axis& axis, const Options& options);

/// How to bin a column.
[[nodiscard]] BinningRequest::Method binning_method(const Input& input, unsigned column);

/// Whether to count so many samples of unknown range in host memory by value: see value_counts.hpp.
[[nodiscard]] bool pays_by_value(SampleType type, std::uint64_t samples, const Options& options);

/// Throws if the options cannot be honoured.
[[nodiscard]] Plan make_plan(const PlanInputs& inputs, Strategy strategy);

}  // namespace cohist::engine
