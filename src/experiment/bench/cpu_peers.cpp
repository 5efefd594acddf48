#include "src/experiment/bench/cpu_peers.hpp"

#include <omp.h>

#include <algorithm>
#include <atomic>
#include <bit>

#include "cohist/error.hpp"
#include "kernels/cpu/prefetch.hpp"
#include "kernels/cpu/targets.hpp"
#include "kernels/keys.hpp"

namespace cohist::experiment::bench {
namespace {

std::uint64_t mix(const std::byte* data, std::size_t bytes) {
  constexpr std::size_t group = 512;
  std::uint64_t mixed = 0;
  kernels::cpu::Prefetcher ahead(data, kernels::cpu::page_bytes, 1);
  for (std::size_t offset = 0; offset + group <= bytes; offset += group) {
    ahead.pass(group);
    for (std::size_t word = 0; word < group / 8; ++word) {
      mixed ^= kernels::load<std::uint64_t>(data + offset, word);
    }
  }
  return mixed;
}

/// `bin_of` gives counts.size() for a sample outside the bins.
template <class Sample, class BinOf>
void count(const Samples& samples, bool parallel, std::vector<std::uint32_t>& counts,
           const BinOf bin_of) {
  const auto* const values = static_cast<const Sample*>(samples.data);
  const std::uint64_t size = samples.count;
  const std::size_t bins = counts.size();
  std::uint32_t* const table = counts.data();
#pragma omp parallel for if (parallel) reduction(+ : table[:bins])
  for (std::uint64_t index = 0; index < size; ++index) {
    const std::size_t bin = bin_of(values[index]);
    if (bin < bins) ++table[bin];
  }
}

template <class Sample>
void count_integers(const Axis& axis, const Samples& samples, bool parallel,
                    std::vector<std::uint32_t>& counts) {
  const int shift = std::countr_zero(static_cast<std::uint64_t>(axis.edge(1)));
  if (shift == 0)
    return count<Sample>(samples, parallel, counts, [](Sample value) { return value; });
  count<Sample>(samples, parallel, counts,
                [shift](Sample value) { return std::size_t{value} >> shift; });
}

template <class Real>
void count_floats(const Axis& axis, const Samples& samples, bool parallel,
                  std::vector<std::uint32_t>& counts) {
  const std::size_t bins = axis.bins();
  std::vector<Real> stored(bins + 1);
  for (std::size_t index = 0; index <= bins; ++index) {
    stored[index] = static_cast<Real>(axis.edge(index));
  }
  const Real* const edges = stored.data();
  const Real lo = stored.front();
  const Real hi = stored.back();
  if (axis.kind() == Axis::Kind::variable) {
    return count<Real>(samples, parallel, counts, [=](Real value) {
      if (!(value >= lo && value <= hi)) return bins;
      return static_cast<std::size_t>(std::upper_bound(edges, edges + bins, value) - edges - 1);
    });
  }
  const Real scale = static_cast<Real>(bins) / (hi - lo);
  count<Real>(samples, parallel, counts, [=](Real value) {
    if (!(value >= lo && value <= hi)) return bins;
    std::size_t bin =
        std::min(static_cast<std::size_t>(static_cast<int>((value - lo) * scale)), bins - 1);
    if (value < edges[bin]) --bin;
    if (bin + 1 < bins && value >= edges[bin + 1]) ++bin;
    return bin;
  });
}

}  // namespace

std::uint64_t read_host(const std::byte* data, std::uint64_t bytes,
                        const std::function<bool()>& enough) {
  constexpr std::uint64_t chunk = 1 << 20;
  const auto mix_chunk =
      kernels::cpu::Targets<mix>::pick(kernels::cpu::supported_instruction_sets().back());
  std::atomic<std::uint64_t> next = 0;
  std::atomic<std::uint64_t> sink = 0;
  std::atomic<bool> stopped = false;
#pragma omp parallel
  {
    std::uint64_t mixed = 0;
    while (!stopped) {
      const std::uint64_t offset = next.fetch_add(chunk);
      if (offset >= bytes) break;
      mixed ^= mix_chunk(data + offset, std::min(chunk, bytes - offset));
      if (enough && omp_get_thread_num() == 0 && enough()) stopped = true;
    }
    sink ^= mixed;
  }
  return std::min(next.load(), bytes);
}

void plain_histogram(const Axis& axis, const Samples& samples, bool parallel,
                     std::vector<std::uint32_t>& counts) {
  counts.assign(axis.bins(), 0);
  switch (samples.type) {
    case SampleType::u8:
      return count_integers<std::uint8_t>(axis, samples, parallel, counts);
    case SampleType::u16:
      return count_integers<std::uint16_t>(axis, samples, parallel, counts);
    case SampleType::u32:
      return count_integers<std::uint32_t>(axis, samples, parallel, counts);
    case SampleType::f32:
      return count_floats<float>(axis, samples, parallel, counts);
    case SampleType::f64:
      return count_floats<double>(axis, samples, parallel, counts);
    default:
      throw InvalidArgument("the plain loop has no case of this type");
  }
}

}  // namespace cohist::experiment::bench
