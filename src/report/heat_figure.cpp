// A heat map as SVG.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "src/report/figure.hpp"
#include "src/report/heat_map.hpp"
#include "src/report/svg.hpp"
#include "src/report/values.hpp"
#include "src/report/wording.hpp"

namespace cohist::report {
namespace {

constexpr double map_top = 16;
constexpr double side = 384;
constexpr double map_bottom = map_top + side;
constexpr double key_width = 14;

constexpr std::size_t most_patches = 256;
constexpr std::size_t levels = 64;

class HeatFigure {
 public:
  HeatFigure(const Result& result, const View& view)
      : result_(result),
        heading_(view.title),
        map_(result, view, most_patches, most_patches),
        across_(result.layout().axes[0], false),
        up_(result.layout().axes[1], false) {
    for (const Scale::Tick& tick : up_.ticks(8))
      left_ = std::max(left_, 40 + text_width(tick.label));
  }

  std::string draw() {
    patches();
    const double right = left_ + side;
    svg_.line({{left_, map_top},
               {left_, map_bottom},
               {right, map_bottom},
               {right, map_top},
               {left_, map_top}},
              {});
    draw_x_axis(svg_, across_, {left_, map_bottom}, side, result_.labels[0]);
    for (const Scale::Tick& tick : up_.ticks(8))
      draw_y_tick(svg_, {left_, map_bottom - side * tick.place}, tick.label);
    draw_y_title(svg_, {17, map_top + side / 2}, result_.labels[1]);
    const double width = key(right + 24) + 12;
    return svg_.finish(width, map_bottom + 52,
                       fmt::format("Histogram of {} and {}", result_.labels[0], result_.labels[1]),
                       heading_);
  }

 private:
  [[nodiscard]] static std::string colour_of(std::size_t level) {
    return level == levels ? "#999999" : heat_colour(static_cast<double>(level) / (levels - 1));
  }

  /// Empty ones stay white, and those that are not finite are gray.
  void patches() {
    const std::vector<std::uint64_t> bins = result_.bin_shape();
    const auto x_of = [&](std::size_t column) {
      return left_ + side * across_.place_of_edge(
                                std::min<std::size_t>(column * map_.column_bins, bins[0]));
    };
    const auto y_of = [&](std::size_t row) {
      return map_bottom -
             side * up_.place_of_edge(std::min<std::size_t>(row * map_.row_bins, bins[1]));
    };
    std::array<std::vector<Box>, levels + 1> boxes;
    for (std::size_t row = 0; row < map_.rows; ++row) {
      for (std::size_t column = 0; column < map_.columns; ++column) {
        const Number sum = map_.at(column, row);
        if (sum == 0) continue;
        std::vector<Box>& alike =
            boxes[std::isfinite(sum)
                      ? static_cast<std::size_t>(std::lround(map_.shade_of(sum) * (levels - 1)))
                      : levels];
        const Box box{{x_of(column), y_of(row + 1)}, {x_of(column + 1), y_of(row)}};
        if (!alike.empty() && alike.back().to.x == box.from.x && alike.back().to.y == box.to.y) {
          alike.back().to = box.to;
        } else {
          alike.push_back(box);
        }
      }
    }
    for (std::size_t level = 0; level <= levels; ++level)
      svg_.boxes(boxes[level], colour_of(level));
  }

  /// Returns where it ends on the right.
  double key(double left) {
    for (std::size_t level = 0; level < levels; ++level) {
      const double y = map_bottom - side * static_cast<double>(level) / levels;
      svg_.boxes({{{left, y - side / levels}, {left + key_width, y}}}, colour_of(level));
    }
    const Values values(map_.total.histogram);
    double right = left;
    std::string previous;
    for (const double part : {0.0, 0.25, 0.5, 0.75, 1.0}) {
      const Number sum = values.are_reals() ? map_.sum_at(part) : std::round(map_.sum_at(part));
      const std::string label = values.short_text(sum);
      if (std::exchange(previous, label) == label) continue;
      svg_.text({left + key_width + 6, map_bottom - side * map_.shade_of(sum) + 4.5}, label,
                {.size = figure_font_size});
      right = std::max(right, left + key_width + 6 + text_width(label));
    }
    std::string title = values.are_counts() ? "count" : "weight";
    if (map_.column_bins * map_.row_bins > 1) {
      title += fmt::format(" per {} x {} bins", grouped(map_.column_bins), grouped(map_.row_bins));
    }
    if (result_.channels.size() > 1 || result_.labels.size() > 2) title += ", all else summed";
    draw_y_title(svg_, {right + 20, map_top + side / 2}, title);
    return right + 20;
  }

  const Result& result_;
  std::string heading_;
  HeatMap map_;
  Scale across_;
  Scale up_;
  double left_ = 0;
  Svg svg_;
};

}  // namespace

std::string draw_heat_figure(const Result& result, const View& view) {
  return HeatFigure(result, view).draw();
}

}  // namespace cohist::report
