#include "src/report/figure.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "src/report/scale.hpp"
#include "src/report/svg.hpp"
#include "src/report/wording.hpp"

namespace cohist::report {
namespace {

constexpr double top = 16;
constexpr double bottom = 296;
constexpr double plot_width = 460;
constexpr double font_size = 13;
constexpr double letter_width = 7.6;

// Finer steps would not show in print.
constexpr std::size_t most_bars = 1024;

// Where a logarithmic axis begins, so that a count of 1 shows.
constexpr double log_floor = 0.5;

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
        scale_(result.axis(), false),
        bins_each_(bins_per_bar(result.axis().bins(), most_bars)) {
    double tallest = 1;
    for (const Channel& channel : result.channels) {
      tallest = std::max(tallest, static_cast<double>(std::ranges::max(heights_.emplace_back(
                                      bar_heights(channel.histogram, bins_each_, view)))));
    }
    y_top_ = view.log_y ? 2 * tallest : 1.05 * tallest;
    if (view.log_y) {
      for (int power = 0; std::pow(10, power) < y_top_; ++power)
        y_ticks_.push_back(std::pow(10, power));
    } else {
      y_ticks_ = round_ticks(y_top_);
      std::erase_if(y_ticks_,
                    [&](double tick) { return tick > y_top_ || tick != std::floor(tick); });
    }
    left_ = 40 + letter_width * static_cast<double>(count_label(y_ticks_.back()).size());
  }

  std::string draw() {
    for (std::size_t index = 0; index < heights_.size(); ++index) steps(index);
    frame();
    const double width = legend() + 20;
    return svg_.finish(width,
                       std::max(bottom + 52, top + 18 * static_cast<double>(heights_.size())),
                       "Histogram of " + result_.label);
  }

 private:
  [[nodiscard]] static std::string count_label(double count) {
    return count < 1e10 ? grouped(static_cast<std::uint64_t>(count)) : fmt::format("{:g}", count);
  }

  [[nodiscard]] double y_of(double count) const {
    const double part = view_.log_y ? std::log(std::max(count, log_floor) / log_floor) /
                                          std::log(y_top_ / log_floor)
                                    : count / y_top_;
    return bottom - part * (bottom - top);
  }

  void steps(std::size_t index) {
    const auto x_of = [&](std::size_t bar) {
      return left_ +
             plot_width * scale_.place_of_edge(std::min(bar * bins_each_, result_.axis().bins()));
    };
    std::vector<Position> outline{{x_of(0), bottom}};
    for (std::size_t bar = 0; const std::uint64_t height : heights_[index]) {
      const double y = y_of(static_cast<double>(height));
      if (y != outline.back().y) outline.push_back({x_of(bar), outline.back().y});
      if (y != outline.back().y) outline.push_back({x_of(bar), y});
      ++bar;
    }
    outline.push_back({left_ + plot_width, outline.back().y});
    outline.push_back({left_ + plot_width, bottom});
    const std::string_view colour = colour_of(result_.channels[index].name, index);
    svg_.area(outline, colour,
              heights_.size() == 1 ? 0.3 : 0.36 / static_cast<double>(heights_.size()));
    svg_.line(outline, {colour, 1.2});
  }

  void frame() {
    const double right = left_ + plot_width;
    svg_.line({{left_, top}, {left_, bottom}, {right, bottom}}, {});
    for (const double tick : y_ticks_) {
      svg_.line({{left_ - 5, y_of(tick)}, {left_, y_of(tick)}}, {});
      svg_.text({left_ - 8, y_of(tick) + 4.5}, count_label(tick), {Anchor::end, font_size});
    }
    double free_from = 0;
    for (const Scale::Tick& tick : scale_.ticks(8)) {
      const double x = left_ + plot_width * tick.place;
      const double half = letter_width * static_cast<double>(tick.label.size()) / 2;
      svg_.line({{x, bottom}, {x, bottom + 5}}, {});
      if (x - half < free_from) continue;
      svg_.text({x, bottom + 20}, tick.label, {Anchor::middle, font_size});
      free_from = x + half + 8;
      rightmost_ = std::max(right, x + half - 16);
    }
    std::string counts =
        bins_each_ > 1 ? fmt::format("count per {} bins", grouped(bins_each_)) : "count";
    if (view_.cumulative) counts = "cumulative count";
    svg_.text({(left_ + right) / 2, bottom + 42}, result_.label, {Anchor::middle, font_size + 1});
    svg_.text({17, (top + bottom) / 2}, counts,
              {.anchor = Anchor::middle, .size = font_size + 1, .upright = true});
  }

  /// Returns where the picture ends on the right.
  double legend() {
    const double start = left_ + plot_width + 12;
    double end = std::max(rightmost_, left_ + plot_width);
    for (std::size_t index = 0; const Channel& channel : result_.channels) {
      if (channel.name.empty()) continue;
      const double y = top + 8 + 18 * static_cast<double>(index);
      svg_.line({{start, y}, {start + 18, y}}, {colour_of(channel.name, index++), 2});
      svg_.text({start + 24, y + 4.5}, channel.name, {.size = font_size});
      end = std::max(end, start + 12 + letter_width * static_cast<double>(channel.name.size()));
    }
    return end;
  }

  const Result& result_;
  const View& view_;
  Scale scale_;
  std::size_t bins_each_;
  std::vector<std::vector<std::uint64_t>> heights_;
  std::vector<double> y_ticks_;
  double y_top_ = 1;
  double left_ = 0;
  double rightmost_ = 0;
  Svg svg_;
};

}  // namespace

std::string draw_figure(const Result& result, const View& view) {
  return Figure(result, view).draw();
}

}  // namespace cohist::report
