// The few shapes that the pictures need. Lengths are in pixels, from the top left.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace cohist::report {

/// Keeps text from being read as XML or HTML.
[[nodiscard]] std::string escaped(std::string_view text);

struct Position {
  double x = 0;
  double y = 0;
};

struct Box {
  Position from;
  Position to;
};

struct Stroke {
  std::string_view colour = "#333";
  double width = 1;
  std::string_view dashes = "none";
};

enum class Anchor : std::uint8_t { start, middle, end };

struct Font {
  Anchor anchor = Anchor::start;
  double size = 12;
  std::string_view colour = "#222";
  bool upright = false;  ///< turned to read from the bottom up
};

class Svg {
 public:
  void line(const std::vector<Position>& points, const Stroke& stroke);
  void area(const std::vector<Position>& corners, std::string_view colour, double opacity);
  void box(Position corner, double width, double height, std::string_view colour);

  /// With no seams between neighbours.
  void boxes(const std::vector<Box>& boxes, std::string_view colour);
  void dot(Position centre, std::string_view colour);
  void star(Position centre, std::string_view colour);

  /// `at` is on the baseline.
  void text(Position at, std::string_view text, const Font& font = {});

  /// A whole file, which may also stand inside a page. A `heading` is put above the picture, and
  /// takes the place of the `title`, which is not shown.
  [[nodiscard]] std::string finish(double width, double height, std::string_view title,
                                   std::string_view heading = {}) const;

 private:
  std::string body_;
};

/// There are ten, which then repeat.
[[nodiscard]] std::string_view series_colour(std::size_t index);

/// 0 and multiples of a round step, up to the first at or above `top`.
[[nodiscard]] std::vector<double> round_ticks(double top);

}  // namespace cohist::report
