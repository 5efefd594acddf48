#include "src/report/plot.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "src/report/svg.hpp"
#include "src/report/wording.hpp"

namespace cohist::report {
namespace {

using enum Series::Style;

constexpr double plot_left = 64;
constexpr double plot_right = 604;
constexpr double plot_top = 64;
constexpr double plot_bottom = 384;
constexpr double legend_letter_width = 6.8;
constexpr double legend_row = 19;

std::string_view colour_of(const Series& series) {
  return series_colour(series.colour);
}

Stroke stroke_of(const Series& series) {
  if (series.style == dashed_level) return {colour_of(series), 1.6, "7 4"};
  return {colour_of(series), 1.6, series.style == dotted_level ? "2 3" : "none"};
}

double highest(const Plot& plot) {
  double most = 0;
  for (const Series& series : plot.series) {
    for (const Measurement& point : series.points) most = std::max(most, point.high);
  }
  return most;
}

double width_of(std::string_view text) {
  return legend_letter_width * static_cast<double>(text.size());
}

class Painter {
 public:
  explicit Painter(const Plot& plot)
      : plot_(plot),
        y_ticks_(round_ticks(1.04 * highest(plot))),
        bar_series_(static_cast<double>(std::ranges::count(plot.series, bars, &Series::style))) {
    const double span = plot.ticks.back().x - plot.ticks.front().x;
    const double margin = bar_series_ > 0 || span == 0 ? 0.5 : span * 0.03;
    first_x_ = plot.ticks.front().x - margin;
    pixels_per_x_ = (plot_right - plot_left) / (span + 2 * margin);
  }

  std::string paint() {
    axes();
    double width = plot_right + 20;
    double legend_y = plot_top + 6;
    for (const Series& series : plot_.series) {
      draw(series);
      if (series.name.empty()) continue;
      legend_entry(series, legend_y);
      legend_y += legend_row;
      width = std::max(width, plot_right + 60 + width_of(series.name));
    }
    width = std::max(width, plot_left + 0.9 * width_of(plot_.subtitle));
    return svg_.finish(width, std::max(plot_bottom + 54, legend_y), plot_.title);
  }

 private:
  [[nodiscard]] double x_of(double x) const { return plot_left + (x - first_x_) * pixels_per_x_; }
  [[nodiscard]] double y_of(double y) const {
    return plot_bottom - y / y_ticks_.back() * (plot_bottom - plot_top);
  }

  void axes() {
    svg_.text({plot_left, 26}, plot_.title, {.size = 16});
    svg_.text({plot_left, 45}, plot_.subtitle, {.colour = "#666"});
    for (const double tick : y_ticks_) {
      svg_.line({{plot_left, y_of(tick)}, {plot_right, y_of(tick)}},
                {tick == 0 ? "#333" : "#e4e4e4"});
      svg_.text({plot_left - 8, y_of(tick) + 4}, fmt::format("{:g}", tick), {Anchor::end});
    }
    double free_from = 0;
    for (const Tick& tick : plot_.ticks) {
      const double x = x_of(tick.x);
      svg_.line({{x, plot_bottom}, {x, plot_bottom + 4}}, {});
      if (x - width_of(tick.label) / 2 < free_from) continue;
      svg_.text({x, plot_bottom + 19}, tick.label, {Anchor::middle});
      free_from = x + width_of(tick.label) / 2 + 6;
    }
    svg_.text({(plot_left + plot_right) / 2, plot_bottom + 42}, plot_.x_label,
              {Anchor::middle, 13});
    svg_.text({18, (plot_top + plot_bottom) / 2}, plot_.y_label,
              {.anchor = Anchor::middle, .size = 13, .upright = true});
  }

  void draw(const Series& series) {
    std::vector<Position> path;
    for (const Measurement& point : series.points) {
      const Position at{x_of(point.x), y_of(point.y)};
      if (series.style == bars) {
        bar(point, colour_of(series));
      } else if (series.style == star) {
        svg_.star(at, colour_of(series));
      } else if (series.style == line) {
        interval(at.x, point, colour_of(series));
        svg_.dot(path.emplace_back(at), colour_of(series));
      } else {
        svg_.line({{plot_left, at.y}, {plot_right, at.y}}, stroke_of(series));
        interval(plot_right + 4, point, colour_of(series));
      }
    }
    if (path.size() > 1) svg_.line(path, stroke_of(series));
    if (series.style == bars) ++bars_drawn_;
  }

  void bar(const Measurement& point, std::string_view colour) {
    const double width = std::min(0.8 * pixels_per_x_ / bar_series_, 80.0);
    const double centre = x_of(point.x) + (bars_drawn_ - (bar_series_ - 1) / 2) * width;
    svg_.box({centre - width / 2 + 1, y_of(point.y)}, std::max(width - 2, 1.0),
             plot_bottom - y_of(point.y), colour);
    interval(centre, point, "#333");
    const std::string value = rate_text(point.y);
    if (width_of(value) < width)
      svg_.text({centre, y_of(point.high) - 5}, value, {Anchor::middle, 11});
  }

  void interval(double x, const Measurement& point, std::string_view colour) {
    const double low = y_of(point.low);
    const double high = y_of(point.high);
    if (low - high < 1) return;
    svg_.line({{x - 3, low}, {x + 3, low}, {x, low}, {x, high}, {x - 3, high}, {x + 3, high}},
              {colour});
  }

  void legend_entry(const Series& series, double y) {
    const Position centre{plot_right + 32, y};
    if (series.style == bars) {
      svg_.box({centre.x - 7, y - 6}, 14, 12, colour_of(series));
    } else if (series.style == star) {
      svg_.star(centre, colour_of(series));
    } else {
      svg_.line({{centre.x - 12, y}, {centre.x + 12, y}}, stroke_of(series));
      if (series.style == line) svg_.dot(centre, colour_of(series));
    }
    svg_.text({plot_right + 52, y + 4}, series.name);
  }

  const Plot& plot_;
  std::vector<double> y_ticks_;
  double bar_series_;
  double bars_drawn_ = 0;
  double first_x_ = 0;
  double pixels_per_x_ = 0;
  Svg svg_;
};

}  // namespace

std::string draw_plot(const Plot& plot) {
  return Painter(plot).paint();
}

}  // namespace cohist::report
