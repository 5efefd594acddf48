#pragma once

#include <functional>
#include <mutex>
#include <vector>

#include "cohist/engine.hpp"
#include "src/core/exact_sums.hpp"
#include "src/engine/reductions/select_rows.hpp"
#include "src/engine/reductions/sift_values.hpp"
#include "src/engine/run/run.hpp"
#include "src/engine/windows.hpp"

namespace cohist::engine {

/// An Engine, on any platform. A call describes its input, resolves its options and picks a
/// reduction, and execute() plans and runs that.
class EngineImpl {
 public:
  EngineImpl(Platform& platform, unsigned cores)
      : platform_(platform), cores_(cores), gpus_(platform) {}

  /// `Arrays` is Samples or Records.
  template <class Arrays>
  Report fill(Histogram& histogram, const Arrays& arrays, const Options& options) {
    Input input = describe(arrays, &histogram.layout(), platform_);
    return count(
        histogram.layout(), [&] { return core::Slots::for_adding(histogram, input.samples); },
        input, options);
  }

  /// The same for counts, into slots of the caller's own.
  Report fill(const Layout& layout, const core::Slots& slots, const Records& records,
              const Options& options);

  Extent extent(const Samples& samples, const Options& options);
  std::vector<Extent> extents(const Records& records, const Options& options);

  // What the queries need beside those.

  [[nodiscard]] bool is_on_device(const Array& array) const {
    return platform_.locate(array.data, 1).memory == Memory::device;
  }
  [[nodiscard]] Input describe_values(const GroupedValues& values, Segments segments) {
    return describe(values, segments, platform_);
  }
  /// Adds the weights to `sums`, which has a cell for each slot of the layout.
  Report sum_weights(core::ExactSums& sums, const Layout& layout, const Records& records,
                     const Options& options);

  /// The same for moments, whose cells are laid out as slots are.
  Report sum_values(core::ExactSums& sums, const GroupedValues& values, bool skips_nan,
                    const Options& options);

  /// The same for values with weights. The sums have a cell for each of the stage's buckets, or if
  /// it has no brackets, for each slot, and then those of the Weighing.
  Report sum_weighted(core::ExactSums& sums, const GroupedValues& values,
                      const kernels::ValueStage& stage, const kernels::Weighing& weighing,
                      const Options& options);

  Report sift_values(const SiftPass& pass, Input& input, std::span<const Axis> axes,
                     const Options& options);

  // These three run on CPU threads in host memory and on the GPU in device memory, whatever the
  // split. So does a pass that keeps values.

  /// `result` is zeroed memory for the totals.
  Report select_rows(Input& input, const kernels::RowQuantiles& wanted, std::uint64_t* result,
                     const Options& options);
  Report gather_values(const kernels::ValueStage& stage, Input& input, std::span<const Axis> axes,
                       const Options& options);

  /// The keys that occur, unless the set is too small for them.
  [[nodiscard]] std::optional<std::vector<std::uint64_t>> collect_keys(kernels::KeySet set,
                                                                       const GroupedValues& values,
                                                                       const Options& options,
                                                                       Report& report);

  /// On the side where an input lies. The last one is kept for the next call, unless it is large.
  [[nodiscard]] Scratch scratch(const InputLocation& location, std::size_t bytes);

  /// Throws InvalidArgument unless that memory is on the GPU that has the input.
  void check_is_beside(const Input& input, const void* result, std::size_t bytes);
  void copy_to_device(std::byte* to, Bytes from, const InputLocation& location) {
    platform_.copy(from, to, location.device);
  }

  /// For work on a result. It calls work(part) for parts of about `each` of so many items.
  void in_parallel(std::uint64_t items, std::uint64_t each, const Options& options,
                   const std::function<void(support::Range)>& work);

  [[nodiscard]] std::size_t threads_started() const { return cpu_.pool.threads(); }

 private:
  /// It gets the slots once it has the engine to itself, since threads may share a histogram.
  Report count(const Layout& layout, const std::function<core::Slots()>& get_slots, Input& input,
               const Options& options);
  [[nodiscard]] Report count_nothing(Input& input, const Settings& settings, std::uint64_t began);
  [[nodiscard]] std::vector<std::vector<std::uint32_t>> recode(Input& input,
                                                               std::span<const Axis> axes,
                                                               const Options& options);

  /// In as many runs as the exponents need. The report is that of the first.
  Report sum(core::ExactSums& sums, Input& input, std::span<const Axis> axes,
             const Options& options);
  Report sum(core::ExactSums& sums, Input& input, std::span<const Axis> axes,
             const Settings& settings, std::uint64_t began);
  Extent find_extent(Input& input, unsigned column, const Options& options);

  /// If a GPU that only the engine wanted fails, this starts again without it.
  Report execute(Reduction& reduction, Input& input, const Settings& settings, std::uint64_t began);
  Report attempt(Reduction& reduction, Input& input, const Settings& settings, std::uint64_t began);

  Platform& platform_;
  unsigned cores_;
  std::mutex mutex_;
  alignas(64) CountingResources counting_;  // which all threads read
  CpuResources cpu_;
  GpuRegistry gpus_;
  Autotuner autotuner_;
  struct {
    Scratch memory;
    std::size_t bytes = 0;
    int device = -1;  // for the host
  } scratch_;
  Exponents on_device_;  // of the latest sum there, since a sample would cost a launch
};

}  // namespace cohist::engine
