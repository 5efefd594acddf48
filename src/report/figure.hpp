// Draws a result as SVG.
#pragma once

#include <string>
#include <string_view>

#include "src/report/result.hpp"
#include "src/report/scale.hpp"
#include "src/report/svg.hpp"

namespace cohist::report {

/// An SVG file, sized for a column of a paper. Channels are overlaid.
[[nodiscard]] std::string draw_figure(const Result& result, const View& view);

// What a heat map shares with it.

inline constexpr double figure_font_size = 13;

[[nodiscard]] double text_width(std::string_view text);

/// Ticks, labels and a title under a line from `origin`. Returns how far the labels reach.
double draw_x_axis(Svg& svg, const Scale& scale, Position origin, double width,
                   std::string_view title);
void draw_y_tick(Svg& svg, Position at, std::string_view label);
void draw_y_title(Svg& svg, Position middle, std::string_view title);

}  // namespace cohist::report
