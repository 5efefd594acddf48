// A histogram of several axes, seen along the first two.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "src/report/chart.hpp"
#include "src/report/result.hpp"

namespace cohist::report {

/// The first two axes, in patches of whole bins. Further axes and all channels are summed.
class HeatMap {
 public:
  HeatMap(const Result& result, const View& view, std::size_t most_columns, std::size_t most_rows);

  [[nodiscard]] Number at(std::size_t column, std::size_t row) const {
    return sums_[row * columns + column];
  }

  /// From 0 for `least` to 1 for `greatest`.
  [[nodiscard]] double shade_of(Number sum) const;
  [[nodiscard]] Number sum_at(double shade) const;

  Channel total;
  std::size_t column_bins;
  std::size_t row_bins;
  std::size_t columns;
  std::size_t rows;
  Number least = 0;  ///< of the finite sums; on a log scale, of the positive ones
  Number greatest = 0;

 private:
  bool is_logarithmic_;
  std::vector<Number> sums_;
};

/// As "#rrggbb", from dark for 0 to light for 1.
[[nodiscard]] std::string heat_colour(double shade);

[[nodiscard]] std::string draw_heat_chart(const Result& result, const View& view,
                                          const Screen& screen);
[[nodiscard]] std::string draw_heat_figure(const Result& result, const View& view);

}  // namespace cohist::report
