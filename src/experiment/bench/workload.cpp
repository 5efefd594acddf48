#include "src/experiment/bench/workload.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

namespace cohist::experiment::bench {
namespace {

// Beyond what a core's caches and branch predictor can remember.
constexpr std::uint64_t tile_bytes = 8 << 20;

// Nothing about this range is exact in binary.
constexpr double awkward_lo = -1.3;
constexpr double awkward_hi = 2.9;

/// 100 edges, whose bins grow to eleven times the width of the first.
Axis uneven_axis() {
  std::vector<float> edges;
  for (int index = 0; index < 100; ++index) {
    const double part = index / 99.0;
    edges.push_back(
        static_cast<float>(awkward_lo + (awkward_hi - awkward_lo) * part * (1 + 5 * part) / 6));
  }
  return Axis::variable(edges);
}

}  // namespace

std::vector<Case> all_cases() {
  using enum SampleType;
  return {{"u8/256", u8, Axis::integer(256, 0, 256)},
          {"u16/4096", u16, Axis::integer(4096, 0, 4096)},
          {"u16/65536", u16, Axis::integer(65536, 0, 65536)},
          {"u32/256", u32, Axis::integer(256, 0, 4096)},
          {"f32/1024", f32, Axis::regular(1024, awkward_lo, awkward_hi, f32)},
          {"f64/1024", f64, Axis::regular(1024, awkward_lo, awkward_hi)},
          {"f32/edges", f32, uneven_axis()},
          {"u32/1048576", u32, Axis::integer(1 << 20, 0, 1 << 20)}};
}

Workload::Workload(Case which, Distribution distribution)
    : case_(std::move(which)),
      distribution_(distribution),
      tile_(tile_bytes),
      reference_(case_.axis) {
  generate({distribution,
            {case_.type, std::endian::native},
            case_.axis.edge(0),
            case_.axis.edge(case_.axis.bins())},
           0, tile_bytes / size_of(case_.type), tile_.data());
}

void Workload::write(std::byte* data, std::uint64_t bytes) const {
#pragma omp parallel for
  for (std::uint64_t offset = 0; offset < bytes; offset += tile_bytes) {
    std::memcpy(data + offset, tile_.data(), std::min(tile_bytes, bytes - offset));
  }
}

const Reference& Workload::reference(std::uint64_t bytes) const {
  if (bytes != reference_bytes_) {
    reference_ = Reference(case_.axis);
    if (bytes >= tile_bytes) reference_.add(samples(tile_.data(), tile_bytes), bytes / tile_bytes);
    reference_.add(samples(tile_.data(), bytes % tile_bytes));
    reference_bytes_ = bytes;
  }
  return reference_;
}

}  // namespace cohist::experiment::bench
