#include "src/report/trace_formats.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "src/report/svg.hpp"
#include "src/report/wording.hpp"

namespace cohist::report {
namespace {

constexpr double lanes_left = 84;
constexpr double lanes_right = 864;
constexpr double lanes_top = 82;
constexpr double lane_height = 15;

std::string_view colour_of(Activity activity) {
  constexpr std::array colours{"#999999", "#d55e00", "#f0e442", "#56b4e9", "#009e73", "#6a3d9a"};
  return colours[static_cast<std::size_t>(activity)];
}

bool is_block(const Lane& lane) {
  return lane.name.find(" block ") != std::string::npos;
}

double end_of(std::span<const Lane> lanes) {
  double end = 0;
  for (const Lane& lane : lanes)
    end = std::max(end, lane.spans.empty() ? 0 : lane.spans.back().end);
  return end;
}

/// Spans of under a pixel would vanish. A thread's claims are drawn as notches, and then any merge.
void draw_lane(Svg& svg, const Lane& lane, double y, double height, double pixels_per_second) {
  const auto draw = [&](Activity activity, double start, double end, double part) {
    svg.box({lanes_left + start * pixels_per_second, y},
            std::max((end - start) * pixels_per_second, 0.7), height * part, colour_of(activity));
  };
  const auto is_thin = [&](const Span& span) {
    return (span.end - span.start) * pixels_per_second < 0.5;
  };
  for (auto span = lane.spans.begin(); span != lane.spans.end();) {
    Span run = *span++;
    while (span != lane.spans.end() && (span->activity == run.activity || is_thin(*span)) &&
           (span->start - run.end) * pixels_per_second < 0.5) {
      run.end = span++->end;
    }
    draw(run.activity, run.start, run.end, 1);
  }
  for (const Span& span : lane.spans) {
    if (!is_thin(span)) continue;
    if (span.activity == Activity::claim && !is_block(lane))
      draw(span.activity, span.start, span.end, 0.3);
    if (span.activity == Activity::merge) draw(span.activity, span.start, span.end, 1);
  }
}

}  // namespace

std::string chrome_trace(std::span<const Lane> lanes) {
  std::string json =
      R"({"displayTimeUnit": "ms", "traceEvents": [)"
      "\n"
      R"({"ph": "M", "pid": 1, "tid": 0, "name": "process_name", "args": {"name": "cohist"}})";
  for (std::size_t id = 1; const Lane& lane : lanes) {
    json += fmt::format(
        ",\n"
        R"({{"ph": "M", "pid": 1, "tid": {0}, "name": "thread_name", "args": {{"name": "{1}"}}}},)"
        "\n"
        R"({{"ph": "M", "pid": 1, "tid": {0}, "name": "thread_sort_index", "args": {{"sort_index": {0}}}}})",
        id, lane.name);
    for (const Span& span : lane.spans) {
      // Whole nanoseconds, or a span could seem to overlap the next.
      const double start = std::round(span.start * 1e9);
      json += fmt::format(
          ",\n"
          R"({{"ph": "X", "pid": 1, "tid": {}, "name": "{}", "ts": {:.3f}, "dur": {:.3f}, "args": {{"samples": {}}}}})",
          id, name_of(span.activity), start / 1e3, (std::round(span.end * 1e9) - start) / 1e3,
          span.samples);
    }
    ++id;
  }
  return json + "\n]}\n";
}

std::string draw_timeline(std::span<const Lane> lanes, std::string_view subtitle) {
  const double end = end_of(lanes);
  const double pixels_per_second = (lanes_right - lanes_left) / end;
  Svg svg;
  svg.text({lanes_left, 26}, "One run", {.size = 16});
  svg.text({lanes_left, 45}, subtitle, {.colour = "#666"});
  for (std::size_t index = 0; const std::string_view name : all_names(Activity{})) {
    const double x = lanes_left + 84 * static_cast<double>(index);
    svg.box({x, 57}, 12, 12, colour_of(static_cast<Activity>(index++)));
    svg.text({x + 17, 67}, name);
  }

  const auto blocks = static_cast<double>(std::ranges::count_if(lanes, is_block));
  const double block_height = std::clamp(100 / std::max(blocks, 1.0), 1.0, lane_height);
  double y = lanes_top;
  bool among_blocks = false;
  for (const Lane& lane : lanes) {
    if (!is_block(lane) || !among_blocks) {
      svg.text({lanes_left - 8, y + 11}, is_block(lane) ? "its blocks" : lane.name,
               {Anchor::end, 11});
    }
    among_blocks = is_block(lane);
    const double height = among_blocks ? block_height : lane_height;
    draw_lane(svg, lane, y, height > 3 ? height - 1 : height, pixels_per_second);
    y += height;
  }

  svg.line({{lanes_left, y + 3}, {lanes_right, y + 3}}, {});
  for (const double milliseconds : round_ticks(end * 1e3)) {
    const double x = lanes_left + milliseconds * 1e-3 * pixels_per_second;
    if (x > lanes_right) break;
    svg.line({{x, y + 3}, {x, y + 7}}, {});
    svg.text({x, y + 21}, fmt::format("{:g}", milliseconds), {Anchor::middle});
  }
  svg.text({(lanes_left + lanes_right) / 2, y + 40}, "milliseconds since the call began",
           {Anchor::middle, 13});
  return svg.finish(lanes_right + 20, y + 52, "One run");
}

}  // namespace cohist::report
