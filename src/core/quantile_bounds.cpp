#include <cmath>
#include <optional>
#include <span>
#include <type_traits>

#include "cohist/error.hpp"
#include "cohist/histogram.hpp"
#include "src/core/number_text.hpp"

namespace cohist {
namespace {

/// The first and the last slot that the quantile rests on. An integer weight is so many samples,
/// between two of which the quantile lies as NumPy's does.
template <class T>
std::optional<std::pair<std::size_t, std::size_t>> slots_at(const Row<const T>& row, double q) {
  const std::span slots(&row.underflow, row.bins.size() + 2);
  Number total = 0;
  for (const T sum : slots) {
    if (sum == 0) continue;
    if (!(sum > 0) || std::isinf(sum))
      throw InvalidArgument("a quantile needs finite sums that are not negative");
    total += static_cast<Number>(sum);
  }
  if (total == 0) return std::nullopt;
  const double rank = static_cast<double>(total - 1) * q;
  const Number low = std::is_integral_v<T> ? std::floor(rank) + 1 : total * q;
  const Number high = std::is_integral_v<T> ? std::ceil(rank) + 1 : total * q;
  std::optional<std::size_t> first;
  std::size_t last = 0;
  Number reached = 0;
  for (std::size_t slot = 0; slot < slots.size() && (!first || reached < high); ++slot) {
    if (slots[slot] == 0) continue;
    reached += static_cast<Number>(slots[slot]);
    last = slot;
    if (!first && reached >= low) first = slot;
  }
  return std::pair(first.value_or(last), last);
}

}  // namespace

std::pair<Number, Number> Histogram::quantile_bounds(double q, std::size_t index) const {
  if (layout_.axes.size() != 1) throw InvalidArgument("a quantile needs a histogram of one axis");
  if (std::isnan(q) || q < 0 || q > 1)
    throw InvalidArgument("a quantile must be from 0 to 1, not " + core::exact_text(q));
  const auto slots = [&] {
    if (layout_.weights == Weights::reals) return slots_at(row<double>(index), q);
    if (layout_.weights == Weights::signed_integers) return slots_at(row<std::int64_t>(index), q);
    return slots_at(row<std::uint64_t>(index), q);
  }();
  if (!slots) return {NAN, NAN};
  const auto [first, last] = *slots;
  return {first > 0 ? axis().edge(first - 1) : -HUGE_VALL,
          last <= axis().bins() ? axis().edge(last) : HUGE_VALL};
}

}  // namespace cohist
