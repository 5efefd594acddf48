#include "src/report/svg.hpp"

#include <fmt/format.h>

#include <algorithm>

#include <array>
#include <cmath>
#include <numbers>

#include "src/report/scale.hpp"

namespace cohist::report {
namespace {

std::string point_list(const std::vector<Position>& points) {
  std::string list;
  for (const Position& point : points) {
    list += fmt::format("{}{:.1f},{:.1f}", list.empty() ? "" : " ", point.x, point.y);
  }
  return list;
}

}  // namespace

std::string escaped(std::string_view text) {
  std::string safe;
  for (const char letter : text) {
    if (std::string_view("<>&\"'").find(letter) != std::string_view::npos) {
      safe += fmt::format("&#{};", int{letter});
    } else {
      safe +=
          static_cast<unsigned char>(letter) < ' ' ? ' ' : letter;  // XML has no such characters
    }
  }
  return safe;
}

void Svg::line(const std::vector<Position>& points, const Stroke& stroke) {
  const std::string dashes =
      stroke.dashes == "none" ? "" : fmt::format(R"( stroke-dasharray="{}")", stroke.dashes);
  body_ += fmt::format(R"(<polyline points="{}" fill="none" stroke="{}" stroke-width="{}"{}/>)"
                       "\n",
                       point_list(points), stroke.colour, stroke.width, dashes);
}

void Svg::area(const std::vector<Position>& corners, std::string_view colour, double opacity) {
  body_ += fmt::format("<polygon points=\"{}\" fill=\"{}\" fill-opacity=\"{:.2f}\"/>\n",
                       point_list(corners), colour, opacity);
}

void Svg::box(Position corner, double width, double height, std::string_view colour) {
  body_ += fmt::format(R"(<rect x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}" fill="{}"/>)"
                       "\n",
                       corner.x, corner.y, width, height, colour);
}

void Svg::boxes(const std::vector<Box>& boxes, std::string_view colour) {
  if (boxes.empty()) return;
  body_ += fmt::format(R"(<path fill="{}" shape-rendering="crispEdges" d=")", colour);
  for (const auto& [from, to] : boxes) {
    body_ += fmt::format("M{0:.1f} {1:.1f}H{2:.1f}V{3:.1f}H{0:.1f}z", from.x, from.y, to.x, to.y);
  }
  body_ += "\"/>\n";
}

void Svg::dot(Position centre, std::string_view colour) {
  body_ += fmt::format(R"(<circle cx="{:.1f}" cy="{:.1f}" r="3" fill="{}"/>)"
                       "\n",
                       centre.x, centre.y, colour);
}

void Svg::star(Position centre, std::string_view colour) {
  std::vector<Position> corners;
  for (int corner = 0; corner < 10; ++corner) {
    const double radius = corner % 2 == 0 ? 8 : 3.4;
    const double angle = corner * std::numbers::pi / 5;
    corners.push_back({centre.x + radius * std::sin(angle), centre.y - radius * std::cos(angle)});
  }
  body_ += fmt::format("<polygon points=\"{}\" fill=\"{}\"/>\n", point_list(corners), colour);
}

void Svg::text(Position at, std::string_view text, const Font& font) {
  constexpr std::array anchors{"start", "middle", "end"};
  const std::string turn =
      font.upright ? fmt::format(" transform=\"rotate(-90 {:.1f} {:.1f})\"", at.x, at.y) : "";
  body_ += fmt::format(
      R"(<text x="{:.1f}" y="{:.1f}" font-size="{}" text-anchor="{}" fill="{}"{}>{}</text>)"
      "\n",
      at.x, at.y, font.size, anchors[static_cast<std::size_t>(font.anchor)], font.colour, turn,
      escaped(text));
}

std::string Svg::finish(double width, double height, std::string_view title,
                        std::string_view heading) const {
  if (!heading.empty()) {
    constexpr double size = 15;
    constexpr double room = 26;
    Svg page;
    width = std::max(width, 0.6 * size * static_cast<double>(heading.size()));
    page.text({width / 2, room - 4}, heading, {Anchor::middle, size});
    page.body_ += fmt::format("<g transform=\"translate(0 {})\">\n{}</g>\n", room, body_);
    return page.finish(width, height + room, heading);
  }
  return fmt::format(
      R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0:.0f}" height="{1:.0f}" )"
      R"(viewBox="0 0 {0:.0f} {1:.0f}" font-family="Helvetica, Arial, sans-serif" role="img">)"
      "\n<title>{2}</title>\n<rect width=\"100%\" height=\"100%\" fill=\"white\"/>\n{3}</svg>\n",
      width, height, escaped(title), body_);
}

std::string_view series_colour(std::size_t index) {
  // The first six are Okabe and Ito's, which people with any colour vision tell apart.
  constexpr std::array colours{"#0072b2", "#d55e00", "#009e73", "#e69f00", "#cc79a7",
                               "#56b4e9", "#000000", "#888888", "#6a3d9a", "#8c6d31"};
  return colours[index % colours.size()];
}

std::vector<double> round_ticks(double top) {
  if (!std::isnormal(top)) top = 1;
  constexpr double most_steps = 7;
  const auto step = static_cast<double>(round_step(top / most_steps));
  std::vector<double> ticks{0};
  while (ticks.back() < top) ticks.push_back(step * static_cast<double>(ticks.size()));
  return ticks;
}

}  // namespace cohist::report
