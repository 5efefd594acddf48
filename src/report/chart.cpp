#include "src/report/chart.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "src/report/scale.hpp"
#include "src/report/statistics.hpp"
#include "src/report/wording.hpp"
#include "support/portable.hpp"

namespace cohist::report {
namespace {

constexpr std::size_t most_rows = 12;
constexpr std::size_t least_rows = 2;
constexpr std::size_t most_panels = 8;
constexpr std::size_t max_bar_width = 8;
constexpr std::array<std::string_view, 9> eighths{" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};

// A bar this many times the next, such as a no-data value, would flatten all the others.
constexpr std::uint64_t towering = 3;

std::string_view colour_of(const std::string& channel) {
  if (channel == "red") return "31";
  if (channel == "green") return "32";
  return channel == "blue" ? "34" : "36";
}

class Chart {
 public:
  Chart(const Result& result, const View& view, const Screen& screen)
      : result_(result), view_(view), screen_(screen) {
    for (const Channel& channel : result.channels)
      margin_ = std::max(margin_, grouped(channel.histogram.samples()).size());
    room_ = std::max(screen.columns, margin_ + 10) - margin_ - 2;
    bins_each_ = bins_per_bar(result.axis().bins(), room_ - 1);
    bars_ = support::divide_up(result.axis().bins(), bins_each_);
    bar_width_ = std::min((room_ - 1) / bars_, max_bar_width);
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
    text += axis();
    text += wrapped(summary(), screen_.columns);
    for (const Channel& channel : result_.channels) text += figures(channel);
    if (has_estimates_) text += wrapped("~ marks an estimate from the bins", screen_.columns);
    if (has_cut_)
      text += wrapped("▲ marks a bar that is cut off; try --log-y, or --ignore for no-data",
                      screen_.columns);
    return text;
  }

  [[nodiscard]] double part_of(std::uint64_t count, std::uint64_t top) const {
    const auto scaled = [&](std::uint64_t number) {
      return view_.log_y ? std::log1p(static_cast<double>(number)) : static_cast<double>(number);
    };
    return scaled(count) / scaled(std::max<std::uint64_t>(top, 1));
  }

  [[nodiscard]] std::uint64_t top_of(std::vector<std::uint64_t> heights) const {
    std::ranges::sort(heights, std::greater{});
    const bool has_detail = heights.size() > 8 && heights[8] > 0;
    const bool cuts =
        has_detail && !view_.log_y && !view_.cumulative && heights[0] / towering > heights[1];
    return cuts ? heights[1] + heights[1] / 4 : heights[0];
  }

  [[nodiscard]] std::string row_label(std::size_t row, std::uint64_t top) const {
    if (row == rows_ - 1) return grouped(top);
    if (rows_ < 6 || row + 1 != rows_ / 2 || top < 4) return "";
    const double part = static_cast<double>(row + 1) / static_cast<double>(rows_);
    const auto whole = static_cast<double>(top);
    return grouped(static_cast<std::uint64_t>(
        std::round(view_.log_y ? std::expm1(part * std::log1p(whole)) : part * whole)));
  }

  std::string panel(const Channel& channel) {
    const std::vector<std::uint64_t> heights = bar_heights(channel.histogram, bins_each_, view_);
    const std::uint64_t top = top_of(heights);
    const std::uint64_t tallest = std::ranges::max(heights);
    has_cut_ = has_cut_ || tallest > top;
    std::string heading = channel.name;
    if (tallest > top)
      heading += fmt::format("{}▲ {}", heading.empty() ? "" : "  ", grouped(tallest));
    std::string text = heading.empty() ? "" : fmt::format("{:{}}{}\n", "", margin_ + 2, heading);
    for (std::size_t row = rows_; row-- > 0;) {
      std::string line;
      for (const std::uint64_t count : heights) {
        // Rounded up, so that a single sample shows.
        const auto height = static_cast<std::size_t>(
            std::ceil(part_of(std::min(count, top), top) * static_cast<double>(8 * rows_)));
        const std::string_view mark =
            count > top && row == rows_ - 1
                ? "▲"
                : eighths[std::clamp(height, 8 * row, 8 * row + 8) - 8 * row];
        for (std::size_t column = 0; column < bar_width_; ++column) line += mark;
      }
      line.erase(line.find_last_not_of(' ') + 1);
      if (screen_.colour) line = fmt::format("\033[{}m{}\033[0m", colour_of(channel.name), line);
      const std::string label = row_label(row, top);
      text += fmt::format("{:>{}} {}{}\n", label, margin_, label.empty() ? "│" : "┤", line);
    }
    return text;
  }

  /// The rule with its ticks, and under it the labels.
  [[nodiscard]] std::string axis() const {
    const double columns =
        static_cast<double>(result_.axis().bins() * bar_width_) / static_cast<double>(bins_each_);
    std::vector<bool> ticked(bars_ * bar_width_ + 1);
    std::string labels;
    for (const Scale::Tick& tick : Scale(result_.axis(), true).ticks(bars_ * bar_width_ / 8)) {
      const auto column = static_cast<std::size_t>(tick.place * columns + 1e-6);
      if (tick.label.size() > room_ + 2) continue;
      const std::size_t centred = column + 2 - std::min(column + 2, (tick.label.size() - 1) / 2);
      const std::size_t start = std::min(centred, room_ + 2 - tick.label.size());
      if (!labels.empty() && start < labels.size() + 2) continue;
      labels.append(start - labels.size(), ' ').append(tick.label);
      ticked[column] = true;
    }
    if (!ticked.back()) ticked.pop_back();
    std::string rule;
    for (const bool tick : ticked) rule += tick ? "┬" : "─";
    return fmt::format("{0:{1}} └{2}\n{0:{1}}{3}\n", "", margin_, rule, labels);
  }

  [[nodiscard]] std::string summary() const {
    const Axis& axis = result_.axis();
    std::string text = result_.label == "value" ? "" : result_.label + ": ";
    if (result_.channels.size() == 1)
      text += counted(result_.channels.front().histogram.samples(), "sample") + "; ";
    text += fmt::format("{} over [{}, {}{}", counted(axis.bins(), "bin"), edge_label(axis, 0),
                        edge_label(axis, axis.bins()), axis.includes_upper_edge() ? "]" : ")");
    if (bins_each_ > 1) text += fmt::format(", drawn {} to a bar", grouped(bins_each_));
    return text.append(view_.cumulative ? ", cumulative" : "")
        .append(view_.log_y ? ", counts on a log scale" : "");
  }

  std::string figures(const Channel& channel) {
    const Histogram& histogram = channel.histogram;
    std::string tallies =
        result_.channels.size() > 1
            ? fmt::format("{}: {}; ", channel.name, counted(histogram.samples(), "sample"))
            : "";
    tallies += fmt::format("underflow {}, overflow {}, NaN {}", grouped(histogram.underflow()),
                           grouped(histogram.overflow()), grouped(histogram.nan()));
    if (channel.ignored > 0) tallies += fmt::format("; {} more ignored", grouped(channel.ignored));
    const std::string statistics = describe_distribution(histogram, result_.integers);
    has_estimates_ = has_estimates_ || statistics.find('~') != std::string::npos;
    return wrapped(tallies, screen_.columns) +
           wrapped((result_.channels.size() > 1 && !statistics.empty() ? "  " : "") + statistics,
                   screen_.columns);
  }

  const Result& result_;
  const View& view_;
  const Screen& screen_;
  std::size_t margin_ = 1;  // no bar is taller than the samples
  std::size_t room_ = 0;
  std::size_t bins_each_ = 1;
  std::size_t bars_ = 1;
  std::size_t bar_width_ = 1;
  std::size_t rows_ = 0;
  bool has_estimates_ = false;
  bool has_cut_ = false;
};

}  // namespace

std::string draw_chart(const Result& result, const View& view, const Screen& screen) {
  if (result.channels.size() <= most_panels) return Chart(result, view, screen).draw();
  Result all{{result.total()}, result.label, result.integers};
  all.channels.front().name = fmt::format("all {} channels", result.channels.size());
  return Chart(all, view, screen).draw();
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
  return fmt::format("counted in {} ({:.3g} GB/s), {} worklist: {}", duration_text(report.seconds),
                     samples * static_cast<double>(sample_bytes) / report.seconds / 1e9,
                     name_of(report.worklist), fmt::join(shares, ", "));
}

}  // namespace cohist::report
