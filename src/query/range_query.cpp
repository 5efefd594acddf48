#include "src/query/range_query.hpp"

#include <algorithm>
#include <functional>
#include <numeric>
#include <vector>

#include "src/core/sample_values.hpp"
#include "src/core/slots.hpp"
#include "src/engine/platform/platform.hpp"

namespace cohist::engine {

bool pays_by_value(const Array& column, const Options& options) {
  const std::uint64_t samples =
      std::reduce(column.shape.begin(), column.shape.end(), std::uint64_t{1}, std::multiplies{});
  return pays_by_value(column.type, samples, options) &&
         system_platform().locate(column.data, 1).memory != Memory::device;
}

Axis axis_of_values(SampleType type) {
  const std::uint64_t values = std::uint64_t{1} << (8 * size_of(type));
  const Number lowest = core::is_signed_integer(type) ? -static_cast<Number>(values) / 2 : 0;
  return Axis::integer(values, lowest, lowest + static_cast<Number>(values));
}

Extent extent_of_values(const Histogram& by_value, SampleType type) {
  const std::span counts = by_value.counts();
  const auto occurs = [](std::uint64_t count) { return count != 0; };
  const auto first = std::ranges::find_if(counts, occurs);
  if (first == counts.end()) return {type};
  const auto last = std::find_if(counts.rbegin(), counts.rend(), occurs).base() - 1;
  const Number lowest = by_value.axis().edge(0);
  return {type, lowest + static_cast<Number>(first - counts.begin()),
          lowest + static_cast<Number>(last - counts.begin())};
}

Histogram regroup(const Histogram& by_value, SampleType type, const Axis& axis) {
  const Binning binning = choose_binning({axis, type});
  const std::span counts = by_value.counts();
  const auto lowest = static_cast<std::int64_t>(by_value.axis().edge(0));
  std::vector<std::uint64_t> by_cell(binning.cells);
  std::visit(
      [&]<class Binner>(const Binner& binner) {
        for (std::size_t bin = 0; bin < counts.size(); ++bin) {
          const auto bits =
              static_cast<typename Binner::Bits>(lowest + static_cast<std::int64_t>(bin));
          by_cell[binner.cell(bits)] += counts[bin];
        }
      },
      binning.binner);
  Histogram histogram(axis);
  binning.fold(by_cell.data(),
               core::Slots::for_adding(histogram, by_value.samples()).as<std::uint64_t>());
  return histogram;
}

}  // namespace cohist::engine
