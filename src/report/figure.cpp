#include "src/report/figure.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "src/report/wording.hpp"

namespace cohist::report {
namespace {

constexpr double bars_top = 16;
constexpr double bars_bottom = 296;
constexpr double plot_width = 460;
constexpr double font_size = figure_font_size;
constexpr double letter_width = 7.6;

// Finer steps would not show in print.
constexpr std::size_t most_bars = 1024;

// More would hide each other, or the bars.
constexpr std::size_t most_drawn_channels = 16;
constexpr std::size_t most_error_bars = 256;

std::string_view colour_of(const std::string& name, std::size_t index) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 9> named{
      {{"red", "#d5391c"},
       {"green", "#009e73"},
       {"blue", "#0072b2"},
       {"cyan", "#1aa7c9"},
       {"magenta", "#c23b9a"},
       {"yellow", "#d9b300"},
       {"black", "#000000"},
       {"gray", "#444444"},
       {"alpha", "#999999"}}};
  const auto* const found =
      std::ranges::find(named, name, [](const auto& entry) { return entry.first; });
  return found != named.end() ? found->second : series_colour(index);
}

class Figure {
 public:
  Figure(const Result& result, const View& view)
      : result_(result),
        view_(view),
        values_(result.channels.front().histogram),
        scale_(common_scale(result)) {
    for (const Channel& channel : result.channels) {
      bins_each_ = std::max(bins_each_, bins_per_bar(channel.histogram.axis().bins(), most_bars));
      if (Values(channel.histogram).are_reals()) values_ = Values(channel.histogram);
    }
    Number tallest = values_.are_reals() ? 0 : 1;
    Number lowest = 0;
    Number unit = HUGE_VALL;
    for (const Channel& channel : result.channels) {
      const Series& series = series_.emplace_back(series_of(Values(channel.histogram)));
      for (std::size_t bar = 0; bar < series.heights.size(); ++bar) {
        tallest = std::max(tallest, series.heights[bar] + series.errors[bar]);
        lowest = std::min(lowest,
                          series.heights[bar] < 0 ? series.heights[bar] - series.errors[bar] : 0);
      }
      unit = std::min(unit, log_unit(values_, series.heights));
    }
    if (view.log_y) {
      use_log_scale(unit, std::max(tallest, unit));
    } else {
      use_linear_scale(lowest, tallest == lowest ? 1 : tallest);
    }
    for (const Number tick : y_ticks_) left_ = std::max(left_, 40 + text_width(count_label(tick)));
  }

  std::string draw() {
    for (std::size_t index = 0; index < series_.size(); ++index) steps(index);
    frame();
    const double width = legend() + 20;
    return svg_.finish(
        width, std::max(bars_bottom + 52, bars_top + 18 * static_cast<double>(series_.size())),
        "Histogram of " + result_.labels.front(), view_.title);
  }

 private:
  struct Series {
    std::vector<Number> heights;
    std::vector<Number> errors;  // 0 where none is drawn
  };

  /// What is not finite is left out.
  [[nodiscard]] Series series_of(const Values& values) const {
    Series series{bar_heights(values, bins_each_, view_), {}};
    series.errors.resize(series.heights.size());
    if (values.are_reals() && series.heights.size() <= most_error_bars) {
      series.errors = bar_heights(values.squares(), bins_each_, view_);
    }
    for (Number& height : series.heights) height = std::isfinite(height) ? height : 0;
    for (Number& error : series.errors)
      error = std::isnormal(error) ? std::sqrt(std::abs(error)) : 0;
    return series;
  }

  void use_log_scale(Number unit, Number tallest) {
    y_bottom_ = unit / 2;  // so that the least bar shows
    y_top_ = 2 * tallest;
    const auto first = static_cast<int>(std::ceil(std::log10(y_bottom_)));
    const int stride = 1 + static_cast<int>(std::log10(y_top_ / y_bottom_)) / 14;
    for (int power = first; std::pow(10.0L, power) < y_top_; power += stride) {
      y_ticks_.push_back(std::pow(10.0L, power));
    }
    if (y_ticks_.empty()) y_ticks_ = {tallest};
  }

  void use_linear_scale(Number lowest, Number tallest) {
    y_bottom_ = 1.05L * lowest;
    y_top_ = 1.05L * tallest;
    const Number step =
        round_step(std::max((y_top_ - y_bottom_) / 7, values_.are_reals() ? 0.0L : 1.0L));
    for (auto index = static_cast<int>(y_bottom_ / step); index * step <= y_top_; ++index) {
      y_ticks_.push_back(index * step);
    }
  }

  [[nodiscard]] std::string count_label(Number count) const {
    return std::abs(count) < 1e10L ? values_.short_text(count)
                                   : fmt::format("{:g}", static_cast<double>(count));
  }

  [[nodiscard]] double y_of(Number count) const {
    const Number above = std::max(count, y_bottom_);
    const Number part = view_.log_y ? std::log(above / y_bottom_) / std::log(y_top_ / y_bottom_)
                                    : (above - y_bottom_) / (y_top_ - y_bottom_);
    return bars_bottom - static_cast<double>(part) * (bars_bottom - bars_top);
  }

  void steps(std::size_t index) {
    const Series& series = series_[index];
    const Axis& axis = result_.channels[index].histogram.axis();
    const auto x_of = [&](std::size_t bar) {
      return left_ +
             plot_width * scale_.place_of_edge(axis, std::min(bar * bins_each_, axis.bins()));
    };
    std::vector<Position> outline{{x_of(0), y_of(0)}};
    for (std::size_t bar = 0; bar < series.heights.size(); ++bar) {
      const double y = y_of(series.heights[bar]);
      if (y != outline.back().y) outline.push_back({x_of(bar), outline.back().y});
      if (y != outline.back().y) outline.push_back({x_of(bar), y});
    }
    outline.push_back({x_of(series.heights.size()), outline.back().y});
    outline.push_back({outline.back().x, y_of(0)});
    const std::string_view colour = colour_of(result_.channels[index].name, index);
    svg_.area(outline, colour,
              series_.size() == 1 ? 0.3 : 0.36 / static_cast<double>(series_.size()));
    svg_.line(outline, {colour, 1.2});
    for (std::size_t bar = 0; bar < series.heights.size(); ++bar) {
      if (series.errors[bar] == 0) continue;
      const double x = (x_of(bar) + x_of(bar + 1)) / 2;
      svg_.line({{x, y_of(series.heights[bar] - series.errors[bar])},
                 {x, y_of(series.heights[bar] + series.errors[bar])}},
                {colour, 0.8});
    }
  }

  void frame() {
    svg_.line({{left_, bars_top}, {left_, bars_bottom}, {left_ + plot_width, bars_bottom}}, {});
    for (const Number tick : y_ticks_) draw_y_tick(svg_, {left_, y_of(tick)}, count_label(tick));
    rightmost_ =
        draw_x_axis(svg_, scale_, {left_, bars_bottom}, plot_width, result_.labels.front()) - 16;
    std::string title = values_.are_counts() ? "count" : "weight";
    if (view_.cumulative) {
      title = "cumulative " + title;
    } else if (bins_each_ > 1) {
      title += fmt::format(" per {} bins", grouped(bins_each_));
    }
    draw_y_title(svg_, {17, (bars_top + bars_bottom) / 2}, title);
  }

  /// Returns where the picture ends on the right.
  double legend() {
    const double start = left_ + plot_width + 12;
    double end = std::max(rightmost_, left_ + plot_width);
    for (std::size_t index = 0; const Channel& channel : result_.channels) {
      const std::string title = result_.title_of(channel);
      if (title.empty()) continue;
      const double y = bars_top + 8 + 18 * static_cast<double>(index);
      svg_.line({{start, y}, {start + 18, y}}, {colour_of(channel.name, index++), 2});
      svg_.text({start + 24, y + 4.5}, title, {.size = font_size});
      end = std::max(end, start + 12 + text_width(title));
    }
    return end;
  }

  const Result& result_;
  const View& view_;
  Values values_;  // of a channel whose kind of sums suits the y axis
  Scale scale_;
  std::size_t bins_each_ = 1;
  std::vector<Series> series_;
  std::vector<Number> y_ticks_;
  Number y_bottom_ = 0;
  Number y_top_ = 1;
  double left_ = 0;
  double rightmost_ = 0;
  Svg svg_;
};

}  // namespace

std::string draw_figure(const Result& result, const View& view) {
  if (result.channels.size() <= most_drawn_channels) return Figure(result, view).draw();
  return draw_figure(result.summed(), view);
}

double text_width(std::string_view text) {
  return letter_width * static_cast<double>(text.size());
}

double draw_x_axis(Svg& svg, const Scale& scale, Position origin, double width,
                   std::string_view title) {
  double taken = -8;
  for (const Scale::Tick& tick : scale.ticks(8)) {
    const double x = origin.x + width * tick.place;
    const double half = text_width(tick.label) / 2;
    svg.line({{x, origin.y}, {x, origin.y + 5}}, {});
    const double middle = std::max(x, half);  // later labels may count from the first
    if (middle - half < taken + 8) continue;
    svg.text({middle, origin.y + 20}, tick.label, {Anchor::middle, font_size});
    taken = middle + half;
  }
  svg.text({origin.x + width / 2, origin.y + 42}, title, {Anchor::middle, font_size + 1});
  return taken;
}

void draw_y_tick(Svg& svg, Position at, std::string_view label) {
  svg.line({{at.x - 5, at.y}, at}, {});
  svg.text({at.x - 8, at.y + 4.5}, label, {Anchor::end, font_size});
}

void draw_y_title(Svg& svg, Position middle, std::string_view title) {
  svg.text(middle, title, {.anchor = Anchor::middle, .size = font_size + 1, .upright = true});
}

}  // namespace cohist::report
