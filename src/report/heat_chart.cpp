// A heat map for a terminal.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "src/report/heat_map.hpp"
#include "src/report/scale.hpp"
#include "src/report/values.hpp"
#include "src/report/wording.hpp"

namespace cohist::report {
namespace {

constexpr std::size_t most_heat_rows = 24;
constexpr std::size_t least_heat_rows = 4;
constexpr std::size_t most_columns = 72;
constexpr std::size_t max_patch_width = 8;
constexpr std::size_t max_patch_height = 3;

// The axis, the key, the summary, the line about the run, and a prompt.
constexpr std::size_t other_lines = 12;

constexpr std::array<std::string_view, 5> shades{"·", "░", "▒", "▓", "█"};

// Much like heat_colour(), from the palette that all colour terminals have.
constexpr std::array palette{53, 54, 60, 24, 30, 36, 71, 77, 113, 149, 184, 226};

std::size_t margin_for(const std::vector<Scale::Tick>& ticks) {
  std::size_t margin = 1;
  for (const Scale::Tick& tick : ticks) margin = std::max(margin, tick.label.size());
  return margin;
}

class HeatChart {
 public:
  HeatChart(const Result& result, const View& view, const Screen& screen)
      : result_(result),
        view_(view),
        screen_(screen),
        height_(
            std::clamp(screen.rows, other_lines + least_heat_rows, other_lines + most_heat_rows) -
            other_lines),
        ticks_(Scale(result.layout().axes[1], true).ticks(height_ / 3)),
        margin_(margin_for(ticks_)),
        room_(std::max(screen.columns, margin_ + 10) - margin_ - 2),
        map_(result, view, std::min(room_ - 1, most_columns), height_),
        patch_width_(std::min(std::min(room_ - 1, most_columns) / map_.columns, max_patch_width)),
        patch_height_(std::min(height_ / map_.rows, max_patch_height)) {}

  [[nodiscard]] std::string draw() const {
    std::string text = fmt::format("{:{}}{}\n", "", margin_ + 1, result_.labels[1]);
    for (std::size_t line = map_.rows * patch_height_; line-- > 0;) {
      const std::string label = label_of(line);
      text += fmt::format("{:>{}} {}{}\n", label, margin_, label.empty() ? "│" : "┤",
                          patches(line / patch_height_));
    }
    text += draw_ruler(result_.axis(), {margin_, room_, map_.column_bins, patch_width_});
    text += fmt::format("{:{}}{}\n", "", margin_ + 2, result_.labels[0]);
    return text + key() + wrapped(summary(), screen_.columns) +
           wrapped(describe_tallies(map_.total), screen_.columns);
  }

 private:
  [[nodiscard]] std::size_t levels() const {
    return screen_.colour ? palette.size() : shades.size();
  }

  [[nodiscard]] std::string swatch(std::size_t level, std::size_t width) const {
    if (screen_.colour) return fmt::format("\033[48;5;{}m{:{}}\033[0m", palette[level], "", width);
    std::string text;
    while (width-- > 0) text += shades[level];
    return text;
  }

  [[nodiscard]] std::string patches(std::size_t row) const {
    std::string line;
    for (std::size_t column = 0; column < map_.columns; ++column) {
      const Number sum = map_.at(column, row);
      if (sum == 0 || !std::isfinite(sum)) {
        line.append(patch_width_, sum == 0 ? ' ' : '?');
        continue;
      }
      const auto level =
          static_cast<std::size_t>(map_.shade_of(sum) * static_cast<double>(levels()));
      line += swatch(std::min(level, levels() - 1), patch_width_);
    }
    return line.erase(line.find_last_not_of(' ') + 1);
  }

  [[nodiscard]] std::string label_of(std::size_t line) const {
    const double lines = static_cast<double>(result_.bin_shape()[1] * patch_height_) /
                         static_cast<double>(map_.row_bins);
    for (const Scale::Tick& tick : ticks_) {
      const auto own = static_cast<std::size_t>(tick.place * lines + 1e-6);
      if (std::min(own, map_.rows * patch_height_ - 1) == line) return tick.label;
    }
    return "";
  }

  [[nodiscard]] std::string key() const {
    const Values values(map_.total.histogram);
    std::string ramp;
    for (std::size_t level = 0; level < levels(); ++level)
      ramp += swatch(level, screen_.colour ? 1 : 2);
    return fmt::format("{} {} {}{}\n", values.short_text(map_.least), ramp,
                       values.short_text(map_.greatest), view_.log_y ? ", on a log scale" : "");
  }

  [[nodiscard]] std::string summary() const {
    std::string text = describe_total(map_.total.histogram);
    if (result_.channels.size() > 1)
      text += fmt::format(" in all {} channels", result_.channels.size());
    for (std::size_t index = 0; const Axis& axis : result_.layout().axes) {
      text += fmt::format("; {}: {}{}", result_.labels[index], describe_axis(axis),
                          index > 1 ? ", summed over" : "");
      ++index;
    }
    if (map_.column_bins * map_.row_bins == 1) return text;
    return text + fmt::format("; drawn {} x {} to a patch", grouped(map_.column_bins),
                              grouped(map_.row_bins));
  }

  const Result& result_;
  const View& view_;
  const Screen& screen_;
  std::size_t height_;
  std::vector<Scale::Tick> ticks_;
  std::size_t margin_;
  std::size_t room_;
  HeatMap map_;
  std::size_t patch_width_;
  std::size_t patch_height_;
};

}  // namespace

std::string draw_heat_chart(const Result& result, const View& view, const Screen& screen) {
  return HeatChart(result, view, screen).draw();
}

}  // namespace cohist::report
