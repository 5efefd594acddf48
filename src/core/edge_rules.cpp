#include "src/core/edge_rules.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "kernels/cpu/targets.hpp"
#include "kernels/rounding.hpp"
#include "src/core/sample_values.hpp"

namespace cohist::core {

using kernels::rounded;

namespace {

constexpr double largest_double = std::numeric_limits<double>::max();

[[gnu::always_inline]] inline double inner_edge(std::int32_t index, double lo, double step,
                                                SampleType arithmetic, SampleType result) {
  const double steps = rounded(arithmetic, index);
  return rounded(result, rounded(arithmetic, rounded(arithmetic, steps * step) + lo));
}

/// Inlined, so that with constant types it is vectorised.
[[gnu::always_inline]] inline void copy_inner_edges(std::size_t first, std::span<double> edges,
                                                    double lo, double step, SampleType arithmetic,
                                                    SampleType result) {
  auto index = static_cast<std::int32_t>(first);
  for (double& edge : edges) edge = inner_edge(index++, lo, step, arithmetic, result);
}

template <SampleType arithmetic, SampleType result>
void copy_typed_edges(std::size_t first, std::span<double> edges, double lo, double step) {
  copy_inner_edges(first, edges, lo, step, arithmetic, result);
}

template <SampleType arithmetic, SampleType result>
using QuickCopy = kernels::cpu::Targets<copy_typed_edges<arithmetic, result>>;

/// The distance from |value| to the next value of the type.
double spacing(SampleType type, double value) {
  const std::uint64_t bits = nearest_bits(type, std::abs(value));
  return static_cast<double>(value_of(type, bits + 1) - value_of(type, bits));
}

LinspaceEdges numpy_edges(std::size_t bins, double lo, double hi, SampleType arithmetic,
                          SampleType result) {
  const double pad = lo == hi ? 0.5 : 0;
  return {bins, rounded(arithmetic, lo - pad), rounded(arithmetic, hi + pad), arithmetic, result};
}

EdgeRule large_integer_edges(std::size_t bins, Number lo, Number hi) {
  if (lo != hi) return WholeEdges(bins, lo, hi);
  // Constant data: a bin for each integer, with the constant in the middle where there is room.
  const auto width = static_cast<Number>(bins);
  const Number start = std::clamp(lo - std::floor(width / 2), -0x1p63L, 0x1p64L - width);
  return WholeEdges(bins, start, start + width);
}

}  // namespace

LinspaceEdges::LinspaceEdges(std::size_t bins, double lo, double hi, SampleType arithmetic,
                             SampleType result)
    : bins_(bins),
      lo_(lo),
      hi_(hi),
      arithmetic_(arithmetic),
      result_(result),
      step_(rounded(arithmetic, rounded(arithmetic, hi - lo) /
                                    rounded(arithmetic, static_cast<double>(bins)))) {}

Number LinspaceEdges::operator[](std::size_t index) const {
  return index == bins_
             ? rounded(result_, hi_)
             : inner_edge(static_cast<std::int32_t>(index), lo_, step_, arithmetic_, result_);
}

void LinspaceEdges::copy(std::size_t first, std::span<double> edges) const {
  using enum SampleType;
  if (result_ == f64) {
    QuickCopy<f64, f64>::run(first, edges, lo_, step_);
  } else if (result_ == f32 && arithmetic_ == f64) {
    QuickCopy<f64, f32>::run(first, edges, lo_, step_);
  } else if (result_ == f32) {
    QuickCopy<f32, f32>::run(first, edges, lo_, step_);
  } else {
    copy_inner_edges(first, edges, lo_, step_, arithmetic_, result_);
  }
  if (first + edges.size() > bins_) edges.back() = rounded(result_, hi_);
}

bool LinspaceEdges::usable() const {
  if (!std::isfinite((*this)[0]) || !std::isfinite((*this)[bins_])) return false;
  // All roundings together move an edge by a few spacings, and a subnormal step by up to one more
  // for each bin, so wide bins need no look at each edge.
  const double slack = 16 * spacing(result_, std::max(std::abs(lo_), std::abs(hi_))) +
                       static_cast<double>(bins_) * spacing(result_, step_);
  if (step_ > slack) return true;
  for (std::size_t index = 0; index < bins_; ++index) {
    if (!((*this)[index] < (*this)[index + 1])) return false;
  }
  return true;
}

Number ExtendedEdges::operator[](std::size_t index) const {
  if (index == bins) return hi;
  const Number exact =
      std::min(static_cast<Number>(index) * ((hi - lo) / static_cast<Number>(bins)) + lo, hi);
  const auto nearest = static_cast<double>(exact);
  return nearest < exact ? std::nextafter(nearest, largest_double) : nearest;
}

WholeEdges::WholeEdges(std::size_t bins, Number lo, Number hi)
    : bins_(bins),
      lo_(static_cast<Wide>(lo)),
      whole_step_((static_cast<Wide>(hi) - lo_) / bins),
      remainder_(static_cast<std::uint64_t>((static_cast<Wide>(hi) - lo_) % bins)) {}

Number WholeEdges::operator[](std::size_t index) const {
  const Wide edge = lo_ + whole_step_ * index + (remainder_ * index + bins_ - 1) / bins_;
  // Converting 128 bits is a slow library call.
  const auto narrow = static_cast<std::int64_t>(edge);
  return narrow == edge ? static_cast<Number>(narrow) : static_cast<Number>(edge);
}

/// Each edge follows from the last without a division.
template <class Integer, class Stored>
void WholeEdges::copy_as(std::size_t first, std::span<Stored> edges) const {
  const std::uint64_t fractions = remainder_ * first + bins_ - 1;
  auto edge = static_cast<std::uint64_t>(lo_ + whole_step_ * first + fractions / bins_);
  std::uint64_t carried = fractions % bins_;
  for (Stored& stored : edges) {
    stored = static_cast<Stored>(static_cast<Integer>(edge));
    carried += remainder_;
    const bool carries = carried >= bins_;
    carried -= carries ? bins_ : 0;
    edge += static_cast<std::uint64_t>(whole_step_) + (carries ? 1 : 0);
  }
}

void WholeEdges::copy(std::size_t first, std::span<double> edges) const {
  if ((*this)[bins_] < 0x1p63L) return copy_as<std::int64_t>(first, edges);
  for (double& edge : edges) edge = static_cast<double>((*this)[first++]);
}

void WholeEdges::copy(std::size_t first, std::span<std::uint64_t> edges) const {
  copy_as<std::uint64_t>(first, edges);
}

unsigned fraction_bits(SampleType type) {
  using enum SampleType;
  if (type == f16 || type == bf16) return type == f16 ? 10 : 7;
  return type == f32 ? 23 : 52;
}

std::size_t FloatingEdges::bins() const {
  return 2 * (nearest_bits(type, HUGE_VAL) >> (fraction_bits(type) - bits));
}

Number FloatingEdges::operator[](std::size_t index) const {
  const std::size_t zero = bins() / 2;
  const std::size_t steps = index < zero ? zero - index : index - zero;
  const auto size_at = [&](std::size_t step) {
    return value_of(type, step << (fraction_bits(type) - bits));
  };
  // At the ends, the next power of two takes the place of infinity.
  const Number size =
      steps < zero ? size_at(steps)
                   : std::min<Number>(2 * size_at(zero - (std::size_t{1} << bits)), largest_double);
  return index < zero ? -size : size;
}

EdgeRule regular_edges(std::size_t bins, Number lo, Number hi, SampleType type,
                       bool range_from_samples) {
  using enum SampleType;
  if ((type == i64 || type == u64) && std::max(-lo, hi) > 0x1p53L && is_whole(lo) && is_whole(hi)) {
    return large_integer_edges(bins, lo, hi);
  }
  const auto low = static_cast<double>(lo);
  const auto high = static_cast<double>(hi);
  if (is_floating(type) && type != f64) {
    const SampleType narrow = type == bf16 ? f32 : type;  // NumPy has no bfloat16
    const LinspaceEdges edges =
        numpy_edges(bins, low, high, range_from_samples ? narrow : f64, narrow);
    if (edges.usable()) return edges;
  }
  if (const LinspaceEdges edges = numpy_edges(bins, low, high, f64, f64); edges.usable()) {
    return edges;
  }
  if (low != high) return ExtendedEdges{bins, low, high};
  // A constant so large that 0.5 is lost beside it.
  const double pad = static_cast<double>(bins) * 2 * spacing(f64, low / 2);
  return ExtendedEdges{bins, std::max(low - pad, -largest_double),
                       std::min(high + pad, largest_double)};
}

}  // namespace cohist::core
