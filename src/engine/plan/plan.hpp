// Every decision about a run, as pure functions of the machine, the input and the options.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "cohist/options.hpp"
#include "cohist/report.hpp"
#include "kernels/binners.hpp"
#include "support/policy.hpp"

namespace cohist::engine {

enum class GpuState : std::uint8_t { absent, cold, ready };

struct PlanInputs {
  unsigned cores = 1;
  GpuState gpu = GpuState::absent;
  unsigned gpus = 1;  ///< unless absent
  std::string why_absent{};
  bool concurrent_managed_access = false;
  Memory memory = Memory::pageable;
  std::uint64_t samples = 0;
  std::uint32_t sample_bytes = 1;
  std::uint64_t bins = 1;
  kernels::Cell cells = 0;
  bool records = false;        ///< they are not contiguous samples for one axis
  std::uint64_t segments = 1;  ///< a thread's table has the cells of one

  [[nodiscard]] std::uint64_t bytes() const { return samples * sample_bytes; }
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
[[nodiscard]] std::vector<Strategy> promising_strategies(const PlanInputs& inputs,
                                                         const Options& options);

/// The samples that each side reads in a static split.
struct Parts {
  support::Range cpu;
  support::Range gpu;
};

struct Plan {
  bool few = false;  ///< so few samples that the calling thread adds them straight to the histogram
  Worklist worklist = Worklist::host;
  std::uint64_t chunk_samples = 1;
  support::PolicyId policy = support::adaptive;
  bool stationary_counter = false;  ///< the managed counter stays on one page
  std::optional<Parts> parts{};

  unsigned cpu_workers = 0;  ///< CPU workers
  bool private_tables = true;

  unsigned gpus = 0;
  bool gpu_joins_late = false;
  bool staged = false;   ///< threads copy the GPU's input into pinned memory
  unsigned feeders = 0;  ///< further threads, which only stage; with none, the cpu_workers do it

  std::string note{};

  [[nodiscard]] unsigned threads() const { return cpu_workers + feeders; }

  /// Whether GPU blocks claim from the managed counter. A part of their own needs no adapting.
  [[nodiscard]] bool blocks_claim() const {
    return worklist == Worklist::shared && (!parts || policy != support::adaptive);
  }

  /// Whether CPU threads and GPU blocks both lease from it.
  [[nodiscard]] bool sides_lease() const { return blocks_claim() && policy == support::adaptive; }

  /// Whether threads stage what blocks claim, and not what they claim for the GPU themselves.
  [[nodiscard]] bool serves_blocks() const { return staged && blocks_claim(); }

  /// The threads that may claim, stage and launch for a GPU, each on a queue of its own.
  [[nodiscard]] unsigned stagers() const;

  /// The size of a staging buffer.
  [[nodiscard]] std::size_t staging_bytes() const;
};

/// Throws if the options cannot be honoured.
[[nodiscard]] Plan make_plan(const PlanInputs& inputs, const Options& options, Strategy strategy);

}  // namespace cohist::engine
