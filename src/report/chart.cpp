#include "src/report/chart.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "src/report/scale.hpp"
#include "src/report/wording.hpp"
#include "support/portable.hpp"

namespace cohist::report {
namespace {

constexpr std::size_t most_rows = 12;
constexpr std::size_t least_rows = 2;
constexpr std::size_t max_bar_width = 8;
constexpr std::array<std::string_view, 9> eighths{" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};

// A bar this many times the next, such as a no-data value, would flatten all the others.
constexpr Number towering = 3;

std::string_view colour_of(const std::string& channel) {
  if (channel == "red") return "31";
  if (channel == "green") return "32";
  return channel == "blue" ? "34" : "36";
}

/// No bar is taller than all bins together.
std::size_t label_width(const Values& values) {
  Number all = 0;
  for (std::size_t slot = 0; slot < values.bins() + 3; ++slot) all += std::abs(values.slot(slot));
  return std::max(values.short_text(all).size(), values.are_reals() ? sizeof "1.234e+10" - 1 : 0);
}

class Chart {
 public:
  Chart(const Result& result, const View& view, const Screen& screen)
      : result_(result), view_(view), screen_(screen) {
    for (const Channel& channel : result.channels)
      margin_ = std::max(margin_, label_width(Values(channel.histogram)));
    room_ = std::max(screen.columns, margin_ + 10) - margin_ - 2;
    bins_each_ = bins_per_bar(result.axis().bins(), room_ - 1);
    const std::size_t bars = support::divide_up(result.axis().bins(), bins_each_);
    bar_width_ = std::min((room_ - 1) / bars, max_bar_width);
  }

  /// As tall as fits, with room for the line about the run and for a prompt.
  std::string draw() {
    for (rows_ = result_.channels.size() > 1 ? most_rows / 2 : most_rows;; --rows_) {
      std::string text = draw_all();
      const auto lines = static_cast<std::size_t>(std::ranges::count(text, '\n'));
      if (lines + 4 <= screen_.rows || rows_ == least_rows) return text;
    }
  }

 private:
  std::string draw_all() {
    std::string text;
    for (const Channel& channel : result_.channels) text += panel(channel);
    text += draw_ruler(result_.axis(), {margin_, room_, bins_each_, bar_width_});
    text += wrapped(summary(), screen_.columns);
    for (std::size_t index = 0; index < result_.channels.size(); ++index) text += measures(index);
    if (has_odd_)
      text += wrapped("▼ marks a negative sum, and ? one that is not finite", screen_.columns);
    if (has_cut_)
      text += wrapped("▲ marks a bar that is cut off; try --log-y, or --ignore for no-data",
                      screen_.columns);
    return text;
  }

  [[nodiscard]] double part_of(Number height, Number top, Number unit) const {
    if (!(height > 0) || std::isinf(height)) return 0;
    const auto scaled = [&](Number value) {
      return view_.log_y ? std::log1p(value / unit) : value;
    };
    return static_cast<double>(scaled(std::min(height, top)) / scaled(top));
  }

  [[nodiscard]] Number top_of(std::vector<Number> heights) const {
    std::erase_if(heights, [](Number height) { return !std::isfinite(height) || height <= 0; });
    std::ranges::sort(heights, std::greater{});
    if (heights.size() <= 8) return heights.empty() ? 0 : heights[0];
    const bool cuts = !view_.log_y && !view_.cumulative && heights[0] > towering * heights[1];
    if (!cuts) return heights[0];
    return heights[1] + (result_.layout().weights == Weights::reals ? heights[1] / 4
                                                                    : std::floor(heights[1] / 4));
  }

  [[nodiscard]] std::string row_label(const Values& values, std::size_t row, Number top,
                                      Number unit) const {
    if (row == rows_ - 1) return values.short_text(top);
    if (rows_ < 6 || row + 1 != rows_ / 2 || top < 4 * unit) return "";
    const Number part = static_cast<Number>(row + 1) / static_cast<Number>(rows_);
    return values.short_text(view_.log_y ? unit * std::expm1(part * std::log1p(top / unit))
                                         : part * top);
  }

  [[nodiscard]] std::string_view mark_of(Number height, std::size_t row, Number top, Number unit) {
    if (row == 0 && (height < 0 || !std::isfinite(height))) {
      has_odd_ = true;
      return std::isfinite(height) ? "▼" : "?";
    }
    if (row == rows_ - 1 && height > top && std::isfinite(height)) return "▲";
    // Rounded up, so that a single sample shows.
    const auto filled = static_cast<std::size_t>(
        std::ceil(part_of(height, top, unit) * static_cast<double>(8 * rows_)));
    return eighths[std::clamp(filled, 8 * row, 8 * row + 8) - 8 * row];
  }

  std::string panel(const Channel& channel) {
    const Values values(channel.histogram);
    const std::vector<Number> heights = bar_heights(values, bins_each_, view_);
    const Number top = top_of(heights);
    const Number unit = log_unit(values, heights);
    Number tallest = 0;
    for (const Number height : heights)
      tallest = std::isfinite(height) ? std::max(tallest, height) : tallest;
    has_cut_ = has_cut_ || tallest > top;
    std::string heading = result_.title_of(channel);
    if (tallest > top)
      heading += fmt::format("{}▲ {}", heading.empty() ? "" : "  ", values.short_text(tallest));
    std::string text = heading.empty() ? "" : fmt::format("{:{}}{}\n", "", margin_ + 2, heading);
    for (std::size_t row = rows_; row-- > 0;) {
      std::string line;
      for (const Number height : heights) {
        for (std::size_t column = 0; column < bar_width_; ++column)
          line += mark_of(height, row, top, unit);
      }
      line.erase(line.find_last_not_of(' ') + 1);
      if (screen_.colour) line = fmt::format("\033[{}m{}\033[0m", colour_of(channel.name), line);
      const std::string label = row_label(values, row, top, unit);
      text += fmt::format("{:>{}} {}{}\n", label, margin_, label.empty() ? "│" : "┤", line);
    }
    return text;
  }

  [[nodiscard]] std::string summary() const {
    const std::string& label = result_.labels.front();
    std::string text = label == "value" ? "" : label + ": ";
    if (result_.channels.size() == 1)
      text += describe_total(result_.channels.front().histogram) + "; ";
    text += describe_axis(result_.axis());
    if (bins_each_ > 1) text += fmt::format(", drawn {} to a bar", grouped(bins_each_));
    return text.append(view_.cumulative ? ", cumulative" : "")
        .append(view_.log_y ? ", counts on a log scale" : "");
  }

  [[nodiscard]] std::string measures(std::size_t index) const {
    const Channel& channel = result_.channels[index];
    const bool several = result_.channels.size() > 1;
    const std::string lead = several ? fmt::format("{}: {}; ", result_.title_of(channel),
                                                   describe_total(channel.histogram))
                                     : "";
    const std::optional<Measures> known = result_.measures.empty()
                                              ? measures_in(channel.histogram, result_.integers)
                                              : result_.measures[index];
    const std::string statistics = known ? describe(*known) : "";
    return wrapped(lead + describe_tallies(channel), screen_.columns) +
           wrapped((several && !statistics.empty() ? "  " : "") + statistics, screen_.columns);
  }

  const Result& result_;
  const View& view_;
  const Screen& screen_;
  std::size_t margin_ = 1;
  std::size_t room_ = 0;
  std::size_t bins_each_ = 1;
  std::size_t bar_width_ = 1;
  std::size_t rows_ = 0;
  bool has_cut_ = false;
  bool has_odd_ = false;
};

}  // namespace

std::string draw_chart(const Result& result, const View& view, const Screen& screen) {
  if (!result.has_one_layout()) {  // they cannot share a ruler
    Screen part = screen;
    part.rows /= result.channels.size();
    std::string text;
    for (std::size_t index = 0; index < result.channels.size(); ++index) {
      text +=
          draw_chart({{result.channels[index]}, result.labels, false, {}, {result.measures[index]}},
                     view, part);
    }
    return text;
  }
  if (result.channels.size() <= most_panels) return Chart(result, view, screen).draw();
  return draw_chart(result.summed(), view, screen);
}

std::string draw_ruler(const Axis& axis, const Ruler& ruler) {
  const std::size_t width = support::divide_up(axis.bins(), ruler.bins_each) * ruler.bar_width;
  const double columns =
      static_cast<double>(axis.bins() * ruler.bar_width) / static_cast<double>(ruler.bins_each);
  std::vector<bool> ticked(width + 1);
  std::string labels;
  for (const Scale::Tick& tick : Scale(axis, true).ticks(width / 8)) {
    const auto column = static_cast<std::size_t>(tick.place * columns + 1e-6);
    if (tick.label.size() > ruler.room + 2) continue;
    const std::size_t centred = column + 2 - std::min(column + 2, (tick.label.size() - 1) / 2);
    const std::size_t start = std::min(centred, ruler.room + 2 - tick.label.size());
    if (!labels.empty() && start < labels.size() + 2) continue;
    labels.append(start - labels.size(), ' ').append(tick.label);
    ticked[column] = true;
  }
  if (!ticked.back()) ticked.pop_back();
  std::string rule;
  for (const bool tick : ticked) rule += tick ? "┬" : "─";
  return fmt::format("{0:{1}} └{2}\n{0:{1}}{3}\n", "", ruler.margin, rule, labels);
}

std::string describe_axis(const Axis& axis) {
  return fmt::format("{} over [{}, {}{}", counted(axis.bins(), "bin"), edge_label(axis, 0),
                     edge_label(axis, axis.bins()), axis.includes_upper_edge() ? "]" : ")");
}

std::string describe_total(const Histogram& histogram) {
  const Values values(histogram);
  return values.are_counts() ? counted(histogram.samples(), "sample")
                             : "weight " + values.short_text(values.total());
}

std::string describe_tallies(const Channel& channel) {
  const Values values(channel.histogram);
  return fmt::format(
      "underflow {}, overflow {}, NaN {}{}", values.short_text(values.underflow()),
      values.short_text(values.overflow()), values.short_text(values.nan()),
      channel.ignored > 0 ? fmt::format("; {} more ignored", grouped(channel.ignored)) : "");
}

std::string wrapped(std::string_view line, std::size_t columns) {
  std::string text;
  while (line.size() > columns) {
    const std::string_view fitting = line.substr(0, columns + 1);
    std::size_t cut = std::max(fitting.rfind(", ") + 1, fitting.rfind("; ") + 1);  // 0 if neither
    if (cut == 0) cut = fitting.rfind(' ');
    if (cut == 0 || cut == std::string_view::npos) break;
    text.append(line.substr(0, cut)).push_back('\n');
    line.remove_prefix(cut + 1);
  }
  return line.empty() ? text : text.append(line).append("\n");
}

std::string describe_run(const Report& report, std::uint64_t samples_counted,
                         std::size_t sample_bytes) {
  // Some samples never reach the engine, and in an output partition each does twice.
  const auto samples = static_cast<double>(
      std::min(samples_counted, report.samples(Processor::cpu) + report.samples(Processor::gpu)));
  const auto percent = [&](std::uint64_t part) {
    return 100 * static_cast<double>(part) / std::max(samples, 1.0);
  };
  std::vector<std::string> shares;
  const auto threads = std::ranges::count(report.workers, Processor::cpu, &WorkerReport::kind);
  if (threads > 0) {
    shares.push_back(fmt::format("{} {:.1f}%",
                                 counted(static_cast<std::uint64_t>(threads), "CPU thread"),
                                 percent(report.samples(Processor::cpu))));
  }
  for (const WorkerReport& worker : report.workers) {
    if (worker.kind != Processor::gpu) continue;
    shares.push_back(fmt::format("GPU {} {:.1f}%", worker.index, percent(worker.samples)));
  }
  const std::string start =
      report.gpu_start_seconds > 0
          ? fmt::format("; the GPU took {} to start", duration_text(report.gpu_start_seconds))
          : "";
  return fmt::format("counted in {} ({:.3g} GB/s), {} worklist: {}{}",
                     duration_text(report.seconds),
                     samples * static_cast<double>(sample_bytes) / report.seconds / 1e9,
                     name_of(report.worklist), fmt::join(shares, ", "), start);
}

}  // namespace cohist::report
