#include "src/engine/plan/autotuner.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "src/engine/tuning.hpp"

namespace cohist::engine {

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
    if (history[strategy].seconds_per_byte * tuning::strategy_margin <
        history[best].seconds_per_byte)
      best = strategy;
  }
  for (const Strategy strategy : strategies) {
    const double slowdown = history[strategy].seconds_per_byte / history[best].seconds_per_byte - 1;
    if (slowdown < tuning::close_slowdown && history[strategy].runs < tuning::close_trial_runs)
      return strategy;
    if (history[strategy].latest() * tuning::strategy_margin < history[best].seconds_per_byte &&
        strategy != best)
      return strategy;
    const auto idle_turns = static_cast<double>(history.turn - history[strategy].last_turn);
    if (idle_turns > tuning::least_turns + tuning::turns_per_slowdown * std::max(slowdown, 0.0))
      return strategy;
  }
  return best;
}

void Autotuner::record(const Kind& kind, Strategy strategy, double seconds_per_byte) {
  History& history = histories_[kind];
  // A first run pays for waking threads, filling caches and loading a kernel, so it says little.
  history.repeats = std::exchange(history.last_strategy, strategy) != strategy;
  if (history.repeats) return;
  Trial& trial = history[strategy];
  const bool surprising =
      trial.runs > 0 && (seconds_per_byte > tuning::surprise_factor * trial.seconds_per_byte ||
                         trial.seconds_per_byte > tuning::surprise_factor * seconds_per_byte);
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
