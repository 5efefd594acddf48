#include "src/report/zoom.hpp"

#include <algorithm>
#include <ranges>

#include "cohist/error.hpp"
#include "src/core/slots.hpp"
#include "src/report/chart.hpp"

namespace cohist::report {
namespace {

/// Bins `first` up to `end`. An integer axis stays one where it can, since its last edge is open.
Axis part_of(const Axis& axis, std::size_t first, std::size_t end) {
  if (end - first == axis.bins()) return axis;
  std::vector<Number> edges;
  for (std::size_t index = first; index <= end; ++index) edges.push_back(axis.edge(index));
  if (axis.kind() == Axis::Kind::integer && edges.front() < edges.back()) {
    Axis whole = Axis::integer(end - first, edges.front(), edges.back());
    const auto is_same = [&](std::size_t index) { return whole.edge(index) == edges[index]; };
    if (std::ranges::all_of(std::views::iota(std::size_t{0}, edges.size()), is_same)) return whole;
  }
  return Axis::sorted(std::move(edges));
}

template <class T>
void move_row(Row<const T> from, std::size_t first, Row<T> to, Weights weights) {
  const auto sum_of = [weights](T sum, std::span<const T> bins) {
    for (const T bin : bins) {
      if constexpr (std::is_floating_point_v<T>) {
        sum += bin;
      } else if (__builtin_add_overflow(sum, bin, &sum)) {
        core::refuse_overflow(weights);
      }
    }
    return sum;
  };
  to.underflow = sum_of(from.underflow, from.bins.first(first));
  std::ranges::copy(from.bins.subspan(first, to.bins.size()), to.bins.begin());
  to.overflow = sum_of(from.overflow, from.bins.subspan(first + to.bins.size()));
  to.nan = from.nan;
}

}  // namespace

Histogram zoomed(const Histogram& histogram, Number lo, Number hi) {
  const Axis& axis = histogram.axis();
  std::size_t first = 0;
  while (first < axis.bins() && axis.edge(first + 1) <= lo) ++first;
  std::size_t end = first;
  while (end < axis.bins() && axis.edge(end) < hi) ++end;
  if (end == first) throw Error("--range misses all its " + describe_axis(axis));

  const Weights weights = histogram.layout().weights;
  Histogram part(Layout{{part_of(axis, first, end)}, weights});
  const auto move = [&]<class T>(T) {
    move_row(histogram.row<T>(), first, part.writable_row<T>(), weights);
  };
  if (weights == Weights::reals) {
    move(double{});
    move_row(histogram.squares(), first, part.writable_squares(), weights);
  } else if (weights == Weights::signed_integers) {
    move(std::int64_t{});
  } else {
    move(std::uint64_t{});
  }
  return part;
}

}  // namespace cohist::report
