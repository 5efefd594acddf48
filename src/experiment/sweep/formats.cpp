#include "src/experiment/sweep/formats.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "src/report/svg.hpp"
#include "src/report/wording.hpp"

namespace cohist::experiment::sweep {
namespace {

using namespace report;

using Lines = std::vector<std::string>;

// A longer table would scroll the winner's context away.
constexpr std::size_t most_terminal_rows = 48;

constexpr std::size_t most_named_in_a_tie = 6;

/// Columns that the table has only if some outcome does.
constexpr std::array<std::pair<std::string_view, std::optional<double> Outcome::*>, 3> measures{
    {{"imbalance", &Outcome::imbalance},
     {"GPU J", &Outcome::gpu_joules},
     {"CPU J", &Outcome::cpu_joules}}};

std::optional<double> if_known(double rate) {
  return rate > 0 ? std::optional(rate) : std::nullopt;
}

/// The heading, and a row for each outcome.
std::vector<Lines> table_of(const SweepResults& results) {
  const std::vector<Setting> settings = telling_settings(results);
  std::vector<Lines> table(1);
  for (const Setting setting : settings) table[0].emplace_back(name_of(setting));
  table[0].insert(table[0].end(), {"median", "GB/s", "interval", "CPU", "efficiency", "gap"});
  for (const Outcome& outcome : results.outcomes) {
    Lines& row = table.emplace_back();
    for (const Setting setting : settings)
      row.push_back(value_text(setting, outcome.point[setting]));
    const auto efficiency = outcome.efficiency();
    const auto gap = outcome.gap_to_best_static();
    row.insert(row.end(), {duration_text(outcome.seconds.median), rate_text(outcome.rate()),
                           rate_text(outcome.low_rate()) + "-" + rate_text(outcome.high_rate()),
                           fmt::format("{:.0f}%", 100 * outcome.cpu_share),
                           efficiency ? fmt::format("{:.2f}", *efficiency) : "-",
                           gap ? fmt::format("{:.1f}%", 100 * *gap) : "-"});
  }
  for (const auto& [name, measure] : measures) {
    if (std::ranges::count(results.outcomes, std::optional<double>(), measure) ==
        std::ssize(results.outcomes))
      continue;
    table[0].emplace_back(name);
    for (std::size_t row = 1; const Outcome& outcome : results.outcomes) {
      const std::optional<double> value = outcome.*measure;
      table[row++].push_back(value ? fmt::format("{:.3f}", *value) : "-");
    }
  }
  return table;
}

std::string aligned(const std::vector<Lines>& table) {
  std::vector<std::size_t> widths(table.front().size());
  for (const Lines& row : table) {
    for (std::size_t column = 0; column < row.size(); ++column)
      widths[column] = std::max(widths[column], row[column].size());
  }
  std::string text;
  for (const Lines& row : table) {
    for (std::size_t column = 0; column < row.size(); ++column) {
      text += fmt::format("{:>{}}{}", row[column], widths[column],
                          column + 1 < row.size() ? "  " : "\n");
    }
  }
  return text;
}

Lines remarks_of(const SweepResults& results) {
  std::map<std::string, std::vector<const Skipped*>> by_reason;
  for (const Skipped& skipped : results.skipped) by_reason[skipped.reason].push_back(&skipped);
  Lines lines;
  for (const std::string& note : results.notes) lines.push_back("Note: " + note);
  for (const auto& [reason, all] : by_reason) {
    const std::string others =
        all.size() > 1 ? fmt::format(" and {} more", grouped(all.size() - 1)) : "";
    lines.push_back(fmt::format("Skipped {}{}: {}",
                                describe(all.front()->point, telling_settings(results)), others,
                                reason));
  }
  return lines;
}

std::string collaboration_text(const Verdict& verdict) {
  if (verdict.best_together == nullptr || verdict.best_alone == nullptr) return "";
  const Outcome& together = *verdict.best_together;
  const Outcome& alone = *verdict.best_alone;
  return fmt::format(" Collaboration {}: {:.2f}x the {} alone{}.",
                     together.rate() > alone.rate() ? "won" : "lost",
                     together.rate() / alone.rate(), alone.sides == "cpu" ? "CPU" : "GPU",
                     together.overlaps(alone) ? ", within the noise" : "");
}

std::string winner_text(const Verdict& verdict, const std::vector<Setting>& settings) {
  const Outcome& fastest = *verdict.fastest;
  const std::string name = describe(fastest.point, settings);
  if (verdict.tied.empty()) {
    return fmt::format("{}, at {} GB/s{}", name, rate_text(fastest.rate()),
                       fastest.runs == 1 ? " (one run, so the noise is unknown)" : "");
  }
  Lines names{name};
  for (const Outcome* other : verdict.tied) names.push_back(describe(other->point, settings));
  if (const std::size_t all = names.size(); all > most_named_in_a_tie) {
    names.resize(most_named_in_a_tie - 1);
    names.push_back(fmt::format("and {} more", grouped(all - names.size())));
  }
  return fmt::format("none. Tied within the noise, at {} to {} GB/s: {}",
                     rate_text(verdict.tied.back()->rate()), rate_text(fastest.rate()),
                     fmt::join(names, "; "));
}

Lines verdict_lines(const SweepResults& results) {
  std::vector<Setting> of_workload;
  std::vector<Setting> of_method;
  for (const Setting setting : telling_settings(results)) {
    (setting >= Setting::bins ? of_workload : of_method).push_back(setting);
  }
  Lines lines;
  for (const Verdict& verdict : verdicts_of(results.outcomes)) {
    lines.push_back(fmt::format("Winner{}{}: {}.{}", of_workload.empty() ? "" : " for ",
                                describe(verdict.fastest->point, of_workload),
                                winner_text(verdict, of_method), collaboration_text(verdict)));
  }
  return lines;
}

std::string tagged(const Lines& texts, std::string_view tag) {
  std::string html;
  for (const std::string& text : texts) html += fmt::format("<{0}>{1}</{0}>", tag, escaped(text));
  return html;
}

constexpr std::string_view page_start = R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"><title>cohist sweep</title>
<meta name="viewport" content="width=device-width, initial-scale=1">
<style>
body { font: 15px/1.5 Helvetica, Arial, sans-serif; color: #222; background: white; max-width: 960px; margin: 2em auto; padding: 0 1em }
svg { max-width: 100%; height: auto; display: block; margin: 1.5em 0 }
pre { white-space: pre-wrap; background: #f4f4f4; padding: 0.6em }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { text-align: right; padding: 0.1em 0.7em; border-bottom: 1px solid #e4e4e4 }
</style></head><body>
<h1>cohist sweep</h1>
)";

constexpr std::string_view method = R"(<p>Every run was checked bin by bin. Figures are medians, and
bars are confidence intervals of the median: 95% or more from six repetitions on. The ideal is CPU only plus GPU
only, efficiency is the part of that reached, and gap is the shortfall from the best static alpha.
Imbalance is one minus the earlier side's finish time over the later side's.</p>
)";

}  // namespace

std::vector<Setting> telling_settings(const SweepResults& results) {
  std::vector<Setting> settings = swept_settings(results.grid);
  if (settings.empty() || settings.front() != Setting::alpha)
    settings.insert(settings.begin(), Setting::alpha);
  return settings;
}

std::string summary_csv(const SweepResults& results) {
  std::string csv = fmt::format(
      "{},runs,median_seconds,ci_low_seconds,ci_high_seconds,confidence,gb_per_s,cpu_share,sides,"
      "worklist_used,cpu_only_gb_per_s,gpu_only_gb_per_s,efficiency,best_static_alpha,gap_to_best_"
      "static,"
      "imbalance,gpu_joules,cpu_joules\n",
      fmt::join(setting_names, ","));
  for (const Outcome& outcome : results.outcomes) {
    csv += fmt::format(
        "{},{},{:.9g},{:.9g},{:.9g},{:.4g},{:.6g},{:.6g},{},{},{},{},{},{},{},{},{},{}\n",
        csv_fields(outcome.point), outcome.runs, outcome.seconds.median, outcome.seconds.low,
        outcome.seconds.high, outcome.seconds.confidence, outcome.rate(), outcome.cpu_share,
        outcome.sides, outcome.worklist_used, number_or_blank(if_known(outcome.cpu_only)),
        number_or_blank(if_known(outcome.gpu_only)), number_or_blank(outcome.efficiency()),
        outcome.best_static_alpha, number_or_blank(outcome.gap_to_best_static()),
        number_or_blank(outcome.imbalance), number_or_blank(outcome.gpu_joules),
        number_or_blank(outcome.cpu_joules));
  }
  return csv;
}

std::string skipped_csv(const SweepResults& results) {
  std::string csv = fmt::format("{},reason\n", fmt::join(setting_names, ","));
  for (const Skipped& skipped : results.skipped) {
    std::string reason = skipped.reason;
    std::ranges::replace(reason, '"', '\'');
    csv += fmt::format("{},\"{}\"\n", csv_fields(skipped.point), reason);
  }
  return csv;
}

std::string sweep_text(const SweepResults& results) {
  std::string text;
  if (results.outcomes.size() > most_terminal_rows) {
    text = fmt::format("The {} combinations are in summary.csv and report.html.\n",
                       grouped(results.outcomes.size()));
  } else if (!results.outcomes.empty()) {
    text = aligned(table_of(results));
  }
  for (const Lines& lines : {remarks_of(results), verdict_lines(results)}) {
    if (!lines.empty())
      text += fmt::format("{}{}\n", text.empty() ? "" : "\n", fmt::join(lines, "\n"));
  }
  return text;
}

std::string sweep_html(const SweepResults& results, std::span<const Picture> pictures) {
  std::string html(page_start);
  html += tagged({results.command}, "pre") + tagged({results.machine}, "p") + "\n<ul>" +
          tagged(verdict_lines(results), "li") + tagged(remarks_of(results), "li") + "</ul>\n";
  html += method;
  for (const Picture& picture : pictures) html += picture.svg;
  html += "<h2>All combinations</h2>\n<table>\n";
  std::string_view cell = "th";
  for (const Lines& row : table_of(results))
    html += "<tr>" + tagged(row, std::exchange(cell, "td")) + "</tr>\n";
  return html + "</table>\n</body></html>\n";
}

}  // namespace cohist::experiment::sweep
