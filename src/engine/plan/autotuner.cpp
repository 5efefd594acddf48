#include "src/engine/plan/autotuner.hpp"

#include <algorithm>
#include <bit>
#include <utility>

namespace cohist::engine {
namespace {

// Single runs on shared cores differ by about this much, so strategies that are closer get more
// trials.
constexpr double close_slowdown = 0.2;
constexpr std::uint64_t close_trial_runs = 3;

// A strategy that seemed 50% slower is run again after half this many jobs, and so on. Trying it
// again then costs about 2% of the time, however slow it is.
constexpr double turns_per_slowdown = 100;
constexpr double least_turns = 16;

// When two runs in a row are off by this factor, the data or the load has changed for all
// strategies.
constexpr double change = 1.3;

// A later strategy must be this much faster than an earlier one to count as measurably so.
constexpr double margin = 1.02;

}  // namespace

Autotuner::Kind::Kind(const PlanInputs& inputs, const Work& of_reduction)
    : work(of_reduction),
      words_log2(static_cast<std::uint64_t>(std::bit_width(inputs.totals.words()))),
      bytes_log2(static_cast<std::uint64_t>(std::bit_width(inputs.input.bytes()))),
      memory(inputs.input.location.memory),
      threads(inputs.settings.options.threads.value_or(0)),
      gpus(inputs.processors.gpus),
      policy(inputs.settings.policy.id()),
      kernel(inputs.settings.kernel) {}

Strategy Autotuner::choose(const Kind& kind, std::span<const Strategy> strategies) {
  History& history = histories_[kind];
  ++history.turn;
  if (history.repeats && std::ranges::count(strategies, history.last_strategy) > 0)
    return history.last_strategy;
  Strategy best = strategies.front();
  for (const Strategy strategy : strategies) {
    if (history[strategy].runs == 0) return strategy;
    if (history[strategy].seconds_per_byte * margin < history[best].seconds_per_byte)
      best = strategy;
  }
  for (const Strategy strategy : strategies) {
    const double slowdown = history[strategy].seconds_per_byte / history[best].seconds_per_byte - 1;
    if (slowdown < close_slowdown && history[strategy].runs < close_trial_runs) return strategy;
    if (history[strategy].latest() * margin < history[best].seconds_per_byte && strategy != best)
      return strategy;
    const auto idle_turns = static_cast<double>(history.turn - history[strategy].last_turn);
    if (idle_turns > least_turns + turns_per_slowdown * std::max(slowdown, 0.0)) return strategy;
  }
  return best;
}

void Autotuner::record(const Kind& kind, Strategy strategy, double seconds_per_byte) {
  History& history = histories_[kind];
  // A first run pays for waking threads, filling caches and loading a kernel, so it says little.
  history.repeats = std::exchange(history.last_strategy, strategy) != strategy;
  if (history.repeats) return;
  Trial& trial = history[strategy];
  const bool surprising = trial.runs > 0 && (seconds_per_byte > change * trial.seconds_per_byte ||
                                             trial.seconds_per_byte > change * seconds_per_byte);
  history.repeats = surprising && !history.was_surprised;
  history.was_surprised = history.repeats;
  if (history.repeats) return;
  if (surprising) history.trials = {};
  trial.recent[trial.runs++ % trial.recent.size()] = seconds_per_byte;
  // Neither one stall nor one lucky run moves a median. Of two middle runs it takes the quicker.
  auto sorted = trial.recent;
  const std::span known =
      std::span(sorted).first(std::min<std::uint64_t>(trial.runs, sorted.size()));
  std::ranges::sort(known);
  trial.seconds_per_byte = known[(known.size() - 1) / 2];
  trial.last_turn = history.turn;
}

}  // namespace cohist::engine
