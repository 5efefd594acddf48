#include "src/report/heat_map.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "src/report/scale.hpp"
#include "src/report/values.hpp"
#include "support/portable.hpp"

namespace cohist::report {

HeatMap::HeatMap(const Result& result, const View& view, std::size_t most_columns,
                 std::size_t most_rows)
    : total(result.total()),
      column_bins(bins_per_bar(result.bin_shape()[0], most_columns)),
      row_bins(bins_per_bar(result.bin_shape()[1], most_rows)),
      columns(support::divide_up<std::size_t>(result.bin_shape()[0], column_bins)),
      rows(support::divide_up<std::size_t>(result.bin_shape()[1], row_bins)),
      is_logarithmic_(view.log_y),
      sums_(columns * rows) {
  const Values values(total.histogram);
  const std::size_t height = result.bin_shape()[1];
  const std::size_t depth = values.bins() / result.bin_shape()[0] / height;
  for (std::size_t bin = 0; bin < values.bins(); ++bin) {
    const std::size_t place = bin / depth;
    sums_[place % height / row_bins * columns + place / height / column_bins] += values.bin(bin);
  }
  for (const Number sum : sums_) {
    if (!std::isfinite(sum)) continue;
    greatest = std::max(greatest, sum);
    if (is_logarithmic_ ? sum > 0 && (least == 0 || sum < least) : sum < least) least = sum;
  }
}

double HeatMap::shade_of(Number sum) const {
  if (sum >= greatest) return 1;
  if (sum <= least) return 0;
  return static_cast<double>(is_logarithmic_ ? std::log(sum / least) / std::log(greatest / least)
                                             : (sum - least) / (greatest - least));
}

Number HeatMap::sum_at(double shade) const {
  if (is_logarithmic_ && least > 0) return least * std::pow(greatest / least, Number{shade});
  return std::lerp(least, greatest, Number{shade});
}

std::string heat_colour(double shade) {
  // Five stops of viridis, by van der Walt and Smith, which reads the same in gray.
  constexpr std::array<std::array<double, 3>, 5> stops{
      {{68, 1, 84}, {59, 82, 139}, {33, 145, 140}, {94, 201, 98}, {253, 231, 37}}};
  const double place = shade * (stops.size() - 1);
  const std::size_t below = std::min(static_cast<std::size_t>(place), stops.size() - 2);
  std::string colour = "#";
  for (std::size_t part = 0; part < 3; ++part) {
    colour +=
        fmt::format("{:02x}", std::lround(std::lerp(stops[below][part], stops[below + 1][part],
                                                    place - static_cast<double>(below))));
  }
  return colour;
}

}  // namespace cohist::report
