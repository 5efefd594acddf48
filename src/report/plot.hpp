// A chart of measurements with their intervals, as lines or as bars.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace cohist::report {

struct Measurement {
  double x = 0;
  double y = 0;
  double low = y;
  double high = y;
};

struct Series {
  enum class Style : std::uint8_t { line, bars, dashed_level, dotted_level, star };

  std::string name;
  Style style = Style::line;
  std::size_t colour = 0;
  std::vector<Measurement> points{};  ///< in order of x, which a level ignores
};

struct Tick {
  double x = 0;
  std::string label;
};

inline constexpr std::size_t plot_colours = 10;

/// Bars stand at x = 0, 1, 2 and so on. The y axis starts at 0.
struct Plot {
  std::string title;
  std::string subtitle;
  std::string x_label;
  std::string y_label;
  std::vector<Tick> ticks{};  ///< in order; the first and the last bound the axis
  std::vector<Series> series{};
};

[[nodiscard]] std::string draw_plot(const Plot& plot);

}  // namespace cohist::report
