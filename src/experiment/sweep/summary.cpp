#include "src/experiment/sweep/summary.hpp"

#include <algorithm>
#include <cmath>
#include <map>

namespace cohist::experiment::sweep {
namespace {

constexpr double wanted_confidence = 0.95;

/// The chance that exactly `below` of `count` values fall below the true median.
double chance_of(std::size_t below, std::size_t count) {
  const auto log_factorial = [](std::size_t number) {
    return std::lgamma(static_cast<double>(number) + 1);
  };
  return std::exp(log_factorial(count) - log_factorial(below) - log_factorial(count - below) -
                  static_cast<double>(count) * std::log(2.0));
}

void keep_faster(const Outcome*& best, const Outcome& other) {
  if (best == nullptr || other.rate() > best->rate()) best = &other;
}

Point static_key(const Point& point) {
  return workload_of(point,
                     {Setting::threads, Setting::kernel, Setting::blocks, Setting::block_threads});
}

std::optional<double> median_of(std::optional<double> Run::*measure,
                                const std::vector<const Run*>& runs) {
  std::vector<double> values;
  for (const Run* run : runs) {
    if (const std::optional<double> value = run->*measure) values.push_back(*value);
  }
  return values.empty() ? std::nullopt : std::optional(estimate_median(values).median);
}

Outcome outcome_of(const Point& point, const std::vector<const Run*>& runs) {
  std::vector<double> seconds;
  std::vector<double> shares;
  Outcome outcome{.point = point,
                  .runs = runs.size(),
                  .sides = runs.front()->sides,
                  .worklist_used = runs.front()->worklist_used,
                  .imbalance = median_of(&Run::imbalance, runs),
                  .gpu_joules = median_of(&Run::gpu_joules, runs),
                  .cpu_joules = median_of(&Run::cpu_joules, runs)};
  for (const Run* run : runs) {
    seconds.push_back(run->seconds);
    shares.push_back(run->cpu_share);
    if (run->sides != outcome.sides) outcome.sides = "varied";
    if (run->worklist_used != outcome.worklist_used) outcome.worklist_used = "varied";
  }
  outcome.seconds = estimate_median(seconds);
  outcome.cpu_share = estimate_median(shares).median;
  return outcome;
}

void compare(std::vector<Outcome>& outcomes) {
  std::map<Point, const Outcome*> cpu_only;
  std::map<Point, const Outcome*> gpu_only;
  std::map<Point, const Outcome*> best_static;
  for (const Outcome& outcome : outcomes) {
    const Point& point = outcome.point;
    if (point[Setting::alpha] == "auto") continue;
    if (outcome.sides == "cpu") keep_faster(cpu_only[cpu_only_key(point)], outcome);
    if (outcome.sides == "gpu") keep_faster(gpu_only[gpu_only_key(point)], outcome);
    if (is_static(point[Setting::alpha])) keep_faster(best_static[static_key(point)], outcome);
  }
  for (Outcome& outcome : outcomes) {
    const Outcome* const cpu = cpu_only[cpu_only_key(outcome.point)];
    const Outcome* const gpu = gpu_only[gpu_only_key(outcome.point)];
    outcome.cpu_only = cpu != nullptr ? cpu->rate() : 0;
    outcome.gpu_only = gpu != nullptr ? gpu->rate() : 0;
    // One side alone is a static split too, though it may differ in settings that it does not use.
    for (const Outcome* rival : {best_static[static_key(outcome.point)], cpu, gpu}) {
      if (rival == nullptr || !is_static(rival->point[Setting::alpha])) continue;
      if (rival->rate() <= outcome.best_static) continue;
      outcome.best_static = rival->rate();
      outcome.best_static_alpha = rival->point[Setting::alpha];
    }
  }
}

}  // namespace

Estimate estimate_median(std::vector<double> values) {
  std::ranges::sort(values);
  const std::size_t count = values.size();
  std::size_t trimmed = 0;
  double confidence = 1 - 2 * chance_of(0, count);
  while (confidence - 2 * chance_of(trimmed + 1, count) >= wanted_confidence) {
    confidence -= 2 * chance_of(++trimmed, count);
  }
  return {(values[(count - 1) / 2] + values[count / 2]) / 2, values[trimmed],
          values[count - 1 - trimmed], std::max(confidence, 0.0)};
}

std::optional<double> Outcome::efficiency() const {
  if (cpu_only == 0 || gpu_only == 0) return std::nullopt;
  return rate() / (cpu_only + gpu_only);
}

std::optional<double> Outcome::gap_to_best_static() const {
  if (best_static == 0) return std::nullopt;
  return 1 - rate() / best_static;
}

std::vector<Outcome> summarise(std::span<const Point> points, std::span<const Run> runs) {
  std::map<Point, std::vector<const Run*>> runs_of;
  for (const Run& run : runs) runs_of[run.point].push_back(&run);
  std::vector<Outcome> outcomes;
  for (const Point& point : points) {
    if (runs_of.contains(point)) outcomes.push_back(outcome_of(point, runs_of[point]));
  }
  compare(outcomes);
  return outcomes;
}

std::vector<Verdict> verdicts_of(std::span<const Outcome> outcomes) {
  std::vector<Verdict> verdicts;
  std::map<Point, std::size_t> places;
  for (const Outcome& outcome : outcomes) {
    const auto [place, is_new] = places.try_emplace(workload_of(outcome.point), verdicts.size());
    if (is_new) verdicts.emplace_back();
    Verdict& verdict = verdicts[place->second];
    keep_faster(verdict.fastest, outcome);
    if (outcome.point[Setting::alpha] == "auto") continue;
    keep_faster(outcome.sides == "both" ? verdict.best_together : verdict.best_alone, outcome);
  }
  for (const Outcome& outcome : outcomes) {
    Verdict& verdict = verdicts[places[workload_of(outcome.point)]];
    if (&outcome != verdict.fastest && outcome.overlaps(*verdict.fastest))
      verdict.tied.push_back(&outcome);
  }
  for (Verdict& verdict : verdicts) std::ranges::sort(verdict.tied, std::greater(), &Outcome::rate);
  return verdicts;
}

}  // namespace cohist::experiment::sweep
