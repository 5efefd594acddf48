#include "src/report/chart.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "src/core/number_text.hpp"
#include "src/report/wording.hpp"
#include "support/portable.hpp"

namespace cohist::report {
namespace {

constexpr std::size_t rows = 12;
constexpr std::size_t max_bar_width = 8;
constexpr std::array<std::string_view, 9> eighths{" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};

/// Bars of equally many bins, except the last.
struct Bars {
  std::size_t bins_each;
  std::size_t width;
  std::vector<std::uint64_t> counts;
};

Bars make_bars(std::span<const std::uint64_t> counts, std::size_t columns) {
  const std::size_t bins_each = support::divide_up(counts.size(), columns);
  const std::size_t bar_count = support::divide_up(counts.size(), bins_each);
  Bars bars{bins_each, std::min(columns / bar_count, max_bar_width),
            std::vector<std::uint64_t>(bar_count)};
  for (std::size_t bin = 0; bin < counts.size(); ++bin) bars.counts[bin / bins_each] += counts[bin];
  return bars;
}

std::string draw_row(const Bars& bars, std::uint64_t tallest, std::size_t row) {
  std::string line;
  for (const std::uint64_t count : bars.counts) {
    // Rounded up, so that a single sample shows.
    const auto height = static_cast<std::size_t>(
        std::ceil(static_cast<double>(count) /
                  static_cast<double>(std::max<std::uint64_t>(tallest, 1)) * (8 * rows)));
    const std::size_t filled = std::clamp(height, 8 * row, 8 * row + 8) - 8 * row;
    for (std::size_t column = 0; column < bars.width; ++column) line += eighths[filled];
  }
  return line.erase(line.find_last_not_of(' ') + 1);
}

/// The edge with as few digits as tell it from its neighbour.
std::string edge_label(Number edge, Number neighbour) {
  std::string exact = core::exact_text(edge);
  if (exact.size() <= 8) return exact;
  for (int digits = 4; digits < 17; ++digits) {
    std::string label = fmt::format("{:.{}g}", static_cast<double>(edge), digits);
    if (label != fmt::format("{:.{}g}", static_cast<double>(neighbour), digits)) return label;
  }
  return exact;
}

/// The rule with its ticks, and under it the labels, each starting at its tick.
std::string draw_axis(const Axis& axis, const Bars& bars, std::size_t margin, std::size_t room) {
  const std::size_t columns = bars.counts.size() * bars.width;
  const std::size_t bars_per_tick = support::divide_up<std::size_t>(bars.counts.size(), 8);
  std::string rule = "└";
  std::string labels;
  for (std::size_t column = 0; column < columns; ++column) {
    const std::size_t bin = column / bars.width * bars.bins_each;
    std::string label;
    if (column % (bars.width * bars_per_tick) == 0 && (column == 0 || column > labels.size())) {
      label = edge_label(axis.edge(bin), axis.edge(std::min(bin + bars.bins_each, axis.bins())));
    }
    const bool ticked = !label.empty() && column + label.size() <= room;
    if (ticked) labels.append(column - labels.size(), ' ').append(label);
    rule += ticked ? "┬" : "─";
  }
  return fmt::format("{0:{1}} {2}\n{0:{1}}  {3}\n", "", margin, rule, labels);
}

}  // namespace

std::string draw_chart(const Histogram& histogram, std::size_t width) {
  const Axis& axis = histogram.axis();
  const std::size_t margin = grouped(histogram.samples()).size();  // no bar is taller
  const std::size_t room = std::max(width, margin + 10) - margin - 2;
  const Bars bars = make_bars(histogram.counts(), room);
  const std::uint64_t tallest = std::ranges::max(bars.counts);

  std::string text;
  for (std::size_t row = rows; row-- > 0;) {
    const bool top = row == rows - 1;
    text += fmt::format("{:>{}} {}{}\n", top ? grouped(tallest) : "", margin, top ? "┤" : "│",
                        draw_row(bars, tallest, row));
  }
  text += draw_axis(axis, bars, margin, room);
  text += fmt::format("{}; {} over [{}, {}{}", counted(histogram.samples(), "sample"),
                      counted(axis.bins(), "bin"), edge_label(axis.edge(0), axis.edge(1)),
                      edge_label(axis.edge(axis.bins()), axis.edge(axis.bins() - 1)),
                      axis.includes_upper_edge() ? "]" : ")");
  if (bars.bins_each > 1) text += fmt::format(", drawn {} to a bar", grouped(bars.bins_each));
  return text + fmt::format("\nunderflow {}, overflow {}, NaN {}\n", grouped(histogram.underflow()),
                            grouped(histogram.overflow()), grouped(histogram.nan()));
}

std::string describe_run(const Report& report, std::uint64_t samples_counted,
                         std::size_t sample_bytes) {
  const auto samples = static_cast<double>(samples_counted);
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
  return fmt::format("{} ({:.3g} GB/s), {} worklist: {}\n", duration_text(report.seconds),
                     samples * static_cast<double>(sample_bytes) / report.seconds / 1e9,
                     name_of(report.worklist), fmt::join(shares, ", "));
}

}  // namespace cohist::report
