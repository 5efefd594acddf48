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
constexpr double least_plot_width = 540;
constexpr double plot_top = 64;
constexpr double plot_bottom = 384;
constexpr double legend_letter_width = 6.8;
constexpr double legend_row = 19;
constexpr double label_row = 15;
constexpr double label_gap = 6;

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
    if (bar_series_ > 0) make_room_for_names();
    pixels_per_x_ = (right_ - plot_left) / (span + 2 * margin);
  }

  std::string paint() {
    axes();
    double width = right_ + 20;
    double legend_y = plot_top + 6;
    for (const Series& series : plot_.series) {
      draw(series);
      if (series.name.empty()) continue;
      legend_entry(series, legend_y);
      legend_y += legend_row;
      width = std::max(width, right_ + 60 + width_of(series.name));
    }
    width = std::max(width, plot_left + 0.9 * width_of(plot_.subtitle));
    return svg_.finish(width, std::max(below_labels() + 35, legend_y), plot_.title);
  }

 private:
  /// A number on the axis may be left out, but a bar's name may not. Long ones take two rows.
  void make_room_for_names() {
    double widest = 0;
    for (const Tick& tick : plot_.ticks) widest = std::max(widest, width_of(tick.label));
    const double needed = (widest + label_gap + 1) * static_cast<double>(plot_.ticks.size());
    label_rows_ = needed > least_plot_width ? 2 : 1;
    right_ = std::max(right_, plot_left + needed / label_rows_);
  }

  [[nodiscard]] double below_labels() const { return plot_bottom + 4 + label_rows_ * label_row; }
  [[nodiscard]] double x_of(double x) const { return plot_left + (x - first_x_) * pixels_per_x_; }
  [[nodiscard]] double y_of(double y) const {
    return plot_bottom - y / y_ticks_.back() * (plot_bottom - plot_top);
  }

  void axes() {
    svg_.text({plot_left, 26}, plot_.title, {.size = 16});
    svg_.text({plot_left, 45}, plot_.subtitle, {.colour = "#666"});
    for (const double tick : y_ticks_) {
      svg_.line({{plot_left, y_of(tick)}, {right_, y_of(tick)}}, {tick == 0 ? "#333" : "#e4e4e4"});
      svg_.text({plot_left - 8, y_of(tick) + 4}, fmt::format("{:g}", tick), {Anchor::end});
    }
    double free_from = 0;
    unsigned row = 0;
    for (const Tick& tick : plot_.ticks) {
      const double x = x_of(tick.x);
      const double y = plot_bottom + 4 + row * label_row;
      row = (row + 1) % label_rows_;
      svg_.line({{x, plot_bottom}, {x, y}}, {});
      if (bar_series_ == 0 && x - width_of(tick.label) / 2 < free_from) continue;
      svg_.text({x, y + label_row}, tick.label, {Anchor::middle});
      free_from = x + width_of(tick.label) / 2 + label_gap;
    }
    svg_.text({(plot_left + right_) / 2, below_labels() + 23}, plot_.x_label, {Anchor::middle, 13});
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
        svg_.line({{plot_left, at.y}, {right_, at.y}}, stroke_of(series));
        interval(right_ + 4, point, colour_of(series));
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
    // Among narrow bars, the one whose value happens to be short is not singled out.
    if (std::max(width_of(value), width_of("100")) < width)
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
    const Position centre{right_ + 32, y};
    if (series.style == bars) {
      svg_.box({centre.x - 7, y - 6}, 14, 12, colour_of(series));
    } else if (series.style == star) {
      svg_.star(centre, colour_of(series));
    } else {
      svg_.line({{centre.x - 12, y}, {centre.x + 12, y}}, stroke_of(series));
      if (series.style == line) svg_.dot(centre, colour_of(series));
    }
    svg_.text({right_ + 52, y + 4}, series.name);
  }

  const Plot& plot_;
  std::vector<double> y_ticks_;
  double bar_series_;
  double bars_drawn_ = 0;
  double right_ = plot_left + least_plot_width;
  unsigned label_rows_ = 1;
  double first_x_ = 0;
  double pixels_per_x_ = 0;
  Svg svg_;
};

}  // namespace

std::string draw_plot(const Plot& plot) {
  return Painter(plot).paint();
}

}  // namespace cohist::report
