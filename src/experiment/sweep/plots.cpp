#include "src/experiment/sweep/plots.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <ranges>
#include <set>

#include "src/report/plot.hpp"

namespace cohist::experiment::sweep {
namespace {

using namespace report;

using enum Series::Style;

// Each group of the alpha plot has a curve, up to two levels and a star.
constexpr std::size_t most_alpha_groups = 4;

bool is_between_the_sides(const std::string& alpha) {
  return is_static(alpha) && alpha != "0" && alpha != "1";
}

/// Against another setting, the static alphas between 0 and 1 make one series: the best of them.
std::string kind_of_split(const Grid& grid, const std::string& alpha) {
  if (!is_static(alpha)) return alpha;
  if (!is_between_the_sides(alpha)) return alpha == "1" ? "CPU only" : "GPU only";
  return std::ranges::count_if(grid[Setting::alpha], is_between_the_sides) > 1 ? "best static alpha"
                                                                               : "alpha " + alpha;
}

std::size_t kinds_of_split(const Grid& grid) {
  std::set<std::string> kinds;
  for (const std::string& alpha : grid[Setting::alpha]) kinds.insert(kind_of_split(grid, alpha));
  return kinds.size();
}

std::string joined(std::vector<std::string> parts) {
  std::erase(parts, "");
  return fmt::format("{}", fmt::join(parts, ", "));
}

Measurement measurement(double x, const Outcome& outcome) {
  return {x, outcome.rate(), outcome.low_rate(), outcome.high_rate()};
}

/// Which outcomes one plot shows, and which settings tell its series apart.
class Selection {
 public:
  Selection(const SweepResults& results, Setting across, std::size_t most_groups) {
    const Grid& grid = results.grid;
    std::vector<Setting> held;
    std::size_t groups = 1;
    for (const Setting setting : swept_settings(grid)) {
      if (setting == across || setting == Setting::alpha) continue;
      const bool fits = groups * grid[setting].size() <= most_groups;
      (fits ? varied_ : held).push_back(setting);
      groups *= fits ? grid[setting].size() : 1;
    }
    for (const Outcome& outcome : results.outcomes) {
      const auto in_grid = [&](Setting setting) {
        return std::ranges::count(grid[setting], outcome.point[setting]) > 0;
      };
      if (std::ranges::all_of(all_settings, in_grid)) outcomes.push_back(&outcome);
    }
    if (outcomes.empty()) return;
    const Point fastest = std::ranges::max(outcomes, {}, &Outcome::rate)->point;
    std::erase_if(outcomes, [&](const Outcome* outcome) {
      return std::ranges::any_of(
          held, [&](Setting setting) { return outcome->point[setting] != fastest[setting]; });
    });
    for (const Setting setting : {Setting::size, Setting::bins, Setting::place, Setting::threads}) {
      if (grid[setting].size() == 1) held.push_back(setting);
    }
    subtitle = joined({results.data, describe(fastest, held)});
  }

  [[nodiscard]] std::string group_of(const Outcome& outcome) const {
    return describe(outcome.point, varied_);
  }

  std::vector<const Outcome*> outcomes;
  std::string subtitle;

 private:
  std::vector<Setting> varied_;
};

/// A series that is new gets the next colour, unless one is given.
Series& series_named(Plot& plot, const std::string& name, Series::Style style,
                     std::optional<std::size_t> colour = {}) {
  const auto known = std::ranges::find(plot.series, name, &Series::name);
  if (known != plot.series.end()) return *known;
  return plot.series.emplace_back(Series{name, style, colour.value_or(plot.series.size())});
}

/// Of two at one x, the faster stays.
void add_point(Series& series, const Measurement& point) {
  const auto place = std::ranges::lower_bound(series.points, point.x, {}, &Measurement::x);
  if (place == series.points.end() || place->x != point.x) {
    series.points.insert(place, point);
  } else if (point.y > place->y) {
    *place = point;
  }
}

Plot alpha_curve(const Selection& selection) {
  Plot plot{"Throughput against alpha", selection.subtitle, "alpha, the CPU's share", "GB/s"};
  for (int tenth = 0; tenth <= 10; ++tenth)
    plot.ticks.push_back({tenth / 10.0, fmt::format("{:g}", tenth / 10.0)});
  std::map<std::string, std::size_t> colours;
  for (const Outcome* outcome : selection.outcomes) {
    const std::string group = selection.group_of(*outcome);
    const std::size_t colour = colours.try_emplace(group, colours.size()).first->second;
    const std::string& alpha = outcome->point[Setting::alpha];
    if (is_static(alpha)) {
      add_point(series_named(plot, joined({"static alpha", group}), line, colour),
                measurement(std::stod(alpha), *outcome));
    } else {
      add_point(series_named(plot, joined({alpha, group}),
                             alpha == "auto" ? dotted_level : dashed_level, colour),
                measurement(0, *outcome));
    }
    if (!outcome->efficiency()) continue;
    const double ideal = outcome->cpu_only + outcome->gpu_only;
    add_point(series_named(plot, joined({"ideal", group}), star, colour),
              {outcome->cpu_only / ideal, ideal});
  }
  std::ranges::sort(plot.series, {},
                    [](const Series& series) { return std::pair(series.colour, series.style); });
  return plot;
}

/// Where each value lies on the x axis. Empty unless all are numbers.
std::map<std::string, double> numeric_positions(const std::vector<std::string>& values) {
  std::map<std::string, double> positions;
  for (const std::string& value : values) {
    if (value.empty() || value.find_first_not_of("0123456789") != std::string::npos) return {};
    positions[value] = std::stod(value);
  }
  const auto [least, most] = std::ranges::minmax(std::views::values(positions));
  const bool even_steps = most < 2 * least * static_cast<double>(values.size());
  if (least > 0 && !even_steps) {
    for (auto& [value, x] : positions) x = std::log2(x);
  }
  return positions;
}

/// A side alone, where it was added as a baseline and one line can stand for all the series.
void add_baseline(Plot& plot, const Selection& selection, Setting across,
                  const std::map<std::string, double>& positions, const std::string& name,
                  double Outcome::*rate) {
  if (std::ranges::any_of(plot.series,
                          [&](const Series& series) { return series.name.starts_with(name); }))
    return;
  std::map<double, double> rates;
  for (const Outcome* outcome : selection.outcomes) {
    if (!outcome->efficiency()) return;
    if (rates.try_emplace(positions.at(outcome->point[across]), outcome->*rate).first->second !=
        outcome->*rate)
      return;
  }
  const bool is_level = std::ranges::all_of(
      rates, [&](const auto& at) { return at.second == rates.begin()->second; });
  Series& series = series_named(plot, name, is_level ? dashed_level : plot.series.front().style);
  for (const auto& [x, y] : rates) {
    if (!is_level || series.points.empty()) series.points.push_back({x, y});
  }
}

Plot plot_against(const Grid& grid, const Selection& selection, Setting across) {
  const std::string name(name_of(across));
  Plot plot{"Throughput against " + name, selection.subtitle, name, "GB/s"};
  std::map<std::string, double> positions = numeric_positions(grid[across]);
  const Series::Style style = positions.empty() ? bars : line;
  for (const std::string& value : grid[across]) {
    const double x =
        positions.try_emplace(value, static_cast<double>(plot.ticks.size())).first->second;
    plot.ticks.push_back({x, value_text(across, value)});
  }
  std::ranges::sort(plot.ticks, {}, &Tick::x);
  for (const Outcome* outcome : selection.outcomes) {
    const std::string split =
        across == Setting::alpha ? "" : kind_of_split(grid, outcome->point[Setting::alpha]);
    add_point(series_named(plot, joined({split, selection.group_of(*outcome)}), style),
              measurement(positions.at(outcome->point[across]), *outcome));
  }
  add_baseline(plot, selection, across, positions, "CPU only", &Outcome::cpu_only);
  add_baseline(plot, selection, across, positions, "GPU only", &Outcome::gpu_only);
  return plot;
}

}  // namespace

std::vector<Picture> plot_sweep(const SweepResults& results) {
  const Grid& grid = results.grid;
  std::vector<Setting> settings = swept_settings(grid);
  if (settings.empty()) settings = {Setting::alpha};
  std::vector<Picture> pictures;
  for (const Setting across : settings) {
    const bool is_alpha = across == Setting::alpha;
    const bool is_curve = is_alpha && std::ranges::any_of(grid[across], is_static);
    const Selection selection(results, across,
                              is_alpha ? most_alpha_groups : plot_colours / kinds_of_split(grid));
    if (selection.outcomes.empty()) continue;
    pictures.push_back(
        {std::string(name_of(across)),
         draw_plot(is_curve ? alpha_curve(selection) : plot_against(grid, selection, across))});
  }
  return pictures;
}

}  // namespace cohist::experiment::sweep
