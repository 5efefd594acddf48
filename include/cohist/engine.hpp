#pragma once

#include <memory>
#include <vector>

#include "cohist/axis.hpp"
#include "cohist/histogram.hpp"
#include "cohist/options.hpp"
#include "cohist/records.hpp"
#include "cohist/report.hpp"
#include "cohist/samples.hpp"
#include "cohist/statistics.hpp"

namespace cohist {

class Engine;

namespace engine {
class EngineImpl;
EngineImpl& impl_of(Engine& engine);
}  // namespace engine

/// Owns the threads, streams and buffers, and makes each when it is first needed: keep one Engine
/// for many fills. Calls from several threads take turns. In a child of fork() it starts afresh.
class Engine {
 public:
  Engine();
  ~Engine();
  Engine(Engine&& other) noexcept;
  Engine& operator=(Engine&& other) noexcept;
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;

  /// Adds the samples to `histogram`, which is unchanged if this throws. The GPU reads them after
  /// the work queued on CUDA's default stream; synchronise other streams first.
  Report fill(Histogram& histogram, const Samples& samples, const Options& options = {});

  /// The same for any layout of histogram and input. Both throw Overflow if the counts or an
  /// integer sum would not fit.
  Report fill(Histogram& histogram, const Records& records, const Options& options = {});

  /// What numpy.histogram gives for a number of bins and no range. That is extent() and fill(), but
  /// large arrays of 8- and 16-bit integers are read only once.
  [[nodiscard]] Histogram histogram(const Samples& samples, std::uint64_t bins,
                                    const Options& options = {});

  /// Finds the range of the finite samples, for Axis::regular. CPU threads read host memory and
  /// the GPU reads device memory, whatever the split.
  [[nodiscard]] Extent extent(const Samples& samples, const Options& options = {});

  /// For each column, among the records that the masks leave.
  [[nodiscard]] std::vector<Extent> extents(const Records& records, const Options& options = {});

  /// For each group, each of the quantiles: NumPy's, or NaN if the group is empty. The input is
  /// read in a few passes and never copied whole. `report`, if given, is that of the last pass.
  [[nodiscard]] std::vector<Number> quantiles(const GroupedValues& input, const Quantiles& wanted,
                                              const Options& options = {},
                                              Report* report = nullptr);

  /// For each group.
  [[nodiscard]] std::vector<Statistics> statistics(const GroupedValues& input,
                                                   const Options& options = {},
                                                   Report* report = nullptr);

 private:
  friend engine::EngineImpl& engine::impl_of(Engine& engine);

  struct State;
  [[nodiscard]] engine::EngineImpl& impl();

  std::unique_ptr<State> state_;
};

}  // namespace cohist
