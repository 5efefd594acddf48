#include "src/engine/extent.hpp"

#include <algorithm>

#include "kernels/cpu/extent.hpp"
#include "src/core/sample_values.hpp"
#include "src/engine/thresholds.hpp"

namespace cohist::engine {
namespace {

// Some 20 us of reading: enough to repay a thread.
constexpr std::uint64_t chunk_bytes = 256 << 10;

kernels::AnyKeyScan scan_for(const Samples& samples) {
  return with_bits_of(samples.type, [&]<class Bits>(Bits) -> kernels::AnyKeyScan {
    kernels::Keys<Bits> finite = keys_of<Bits>(samples.type);
    if (core::is_floating(samples.type)) {
      ++finite.lowest;
      --finite.highest;
    }
    return kernels::KeyScan<Bits>{finite, samples.byte_order != std::endian::native};
  });
}

Extent values_of(const kernels::KeyExtent& keys, SampleType type) {
  if (keys.min > keys.max) return {type};
  return with_bits_of(type, [&]<class Bits>(Bits) {
    const auto value = [&](std::uint64_t key) {
      return core::value_of(type, keys_of<Bits>(type).bits(static_cast<Bits>(key)));
    };
    return Extent{type, value(keys.min), value(keys.max)};
  });
}

}  // namespace

Extent extent_on_cpu(const Samples& samples, const Options& options, unsigned cores,
                     Workshop& workshop) {
  const kernels::AnyKeyScan scan = scan_for(samples);
  const std::size_t sample_bytes = size_of(samples.type);
  std::uint64_t counter = 0;
  const support::ChunkList list(counter, {0, samples.count}, chunk_bytes / sample_bytes);
  const unsigned allowed = options.threads.value_or(0) > 0 ? options.threads.value_or(0) : cores;
  std::vector<kernels::KeyExtent> found(std::clamp<std::uint64_t>(list.chunks(), 1, allowed));
  workshop.pool.run(static_cast<unsigned>(found.size()), [&](unsigned index) {
    while (!workshop.pool.failed()) {
      const support::Range range = list.items(list.claim(1));
      if (range.empty()) return;
      if (index == 0) throw_if_stopped(options);
      found[index].include(kernels::cpu::find_extent(
          scan, workshop.instruction_set,
          static_cast<const std::byte*>(samples.data) + range.begin * sample_bytes, range.size()));
    }
  });
  kernels::KeyExtent all;
  for (const kernels::KeyExtent& part : found) all.include(part);
  return values_of(all, samples.type);
}

Extent extent_on_gpu(const Samples& samples, Gpu& gpu) {
  try {
    return values_of(
        gpu.extent(scan_for(samples), static_cast<const std::byte*>(samples.data), samples.count),
        samples.type);
  } catch (const DeviceError&) {
    gpu.abandon();
    throw;
  }
}

}  // namespace cohist::engine
