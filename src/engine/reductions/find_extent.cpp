#include "src/engine/reductions/find_extent.hpp"

#include <algorithm>

#include "kernels/cpu/extent.hpp"
#include "src/core/sample_values.hpp"
#include "src/engine/binning/thresholds.hpp"

namespace cohist::engine {
namespace {

// Some 20 us of reading: enough to repay a thread.
constexpr std::uint64_t chunk_bytes = 256 << 10;

kernels::AnyKeyScan scan_for(SampleType type, bool swap_bytes) {
  return core::with_bits_of(type, [&]<class Bits>(Bits) -> kernels::AnyKeyScan {
    kernels::Keys<Bits> finite = core::keys_of<Bits>(type);
    if (core::is_floating(type)) {
      ++finite.lowest;
      --finite.highest;
    }
    return kernels::KeyScan<Bits>{finite, swap_bytes};
  });
}

Extent values_of(const kernels::KeyExtent& keys, SampleType type) {
  if (keys.min > keys.max) return {type};
  return core::with_bits_of(type, [&]<class Bits>(Bits) {
    const auto value = [&](std::uint64_t key) {
      return core::value_of(type, core::keys_of<Bits>(type).bits(static_cast<Bits>(key)));
    };
    return Extent{type, value(keys.min), value(keys.max)};
  });
}

/// Has threads call scan(Range) for all of `count` samples.
template <class Scan>
Extent scan_in_threads(std::uint64_t count, SampleType type, const Options& options, unsigned cores,
                       CpuResources& resources, const Scan& scan) {
  std::uint64_t counter = 0;
  const support::ChunkList list(counter, {0, count}, chunk_bytes / size_of(type));
  const unsigned allowed = options.threads.value_or(0) > 0 ? options.threads.value_or(0) : cores;
  std::vector<kernels::KeyExtent> found(std::clamp<std::uint64_t>(list.chunks(), 1, allowed));
  if (options.threads > 0U) resources.pool.require(static_cast<unsigned>(found.size()));
  resources.pool.run(static_cast<unsigned>(found.size()), [&](unsigned index) {
    while (!resources.pool.failed()) {
      const support::Range range = list.items(list.claim(1));
      if (range.empty()) return;
      if (index == 0) throw_if_stopped(options);
      found[index].include(scan(range));
    }
  });
  kernels::KeyExtent all;
  for (const kernels::KeyExtent& part : found) all.include(part);
  return values_of(all, type);
}

template <class Scan>
Extent scan_on(Gpu& gpu, SampleType type, const Scan& scan) {
  try {
    return values_of(scan(), type);
  } catch (const DeviceError&) {
    gpu.abandon();
    throw;
  }
}

kernels::AnyKeyScan scan_for(const Samples& samples) {
  return scan_for(samples.type, samples.byte_order != std::endian::native);
}

kernels::AnyKeyScan scan_for(const Column& column) {
  return scan_for(column.type, column.record_layout.operands[column.index].swap_bytes);
}

}  // namespace

Extent extent_on_cpu(const Samples& samples, const Options& options, unsigned cores,
                     CpuResources& resources) {
  const kernels::AnyKeyScan scan = scan_for(samples);
  const auto* const data = static_cast<const std::byte*>(samples.data);
  return scan_in_threads(
      samples.count, samples.type, options, cores, resources, [&](support::Range range) {
        return kernels::cpu::find_extent(scan, resources.instruction_set,
                                         data + range.begin * size_of(samples.type), range.size());
      });
}

Extent extent_on_cpu(const Column& column, const Options& options, unsigned cores,
                     CpuResources& resources) {
  const kernels::AnyKeyScan scan = scan_for(column);
  return scan_in_threads(column.record_layout.records(), column.type, options, cores, resources,
                         [&](support::Range range) {
                           return kernels::cpu::find_extent(scan, resources.instruction_set,
                                                            column.record_layout, column.index,
                                                            range);
                         });
}

Extent extent_on_gpu(const Samples& samples, Gpu& gpu) {
  return scan_on(gpu, samples.type, [&] {
    return gpu.extent(scan_for(samples), static_cast<const std::byte*>(samples.data),
                      samples.count);
  });
}

Extent extent_on_gpu(const Column& column, Gpu& gpu) {
  return scan_on(gpu, column.type,
                 [&] { return gpu.extent(scan_for(column), column.record_layout, column.index); });
}

}  // namespace cohist::engine
