#include "cohist/engine.hpp"

#include <atomic>
#include <cmath>
#include <mutex>
#include <tuple>

#include "src/engine/engine_impl.hpp"
#include "src/query/count_query.hpp"
#include "src/query/quantile_query.hpp"
#include "src/query/weighted_statistics_query.hpp"
#include "support/fork.hpp"
#include "support/host.hpp"

namespace cohist {
namespace {

std::unique_ptr<engine::EngineImpl> make_impl() {
  return std::make_unique<engine::EngineImpl>(engine::system_platform(), support::usable_cores());
}

}  // namespace

/// An EngineImpl that was inherited through a fork can be neither used nor destroyed: its threads
/// are gone.
struct Engine::State {
  State() = default;
  State(const State&) = delete;
  State& operator=(const State&) = delete;
  ~State() { leave_inherited_impl(); }

  void leave_inherited_impl() {
    if (forks != support::forks()) std::ignore = impl.release();
  }

  std::unique_ptr<engine::EngineImpl> impl = make_impl();
  std::atomic<unsigned> forks = support::forks();
};

Engine::Engine() : state_(std::make_unique<State>()) {}
Engine::~Engine() = default;
Engine::Engine(Engine&&) noexcept = default;
Engine& Engine::operator=(Engine&&) noexcept = default;

engine::EngineImpl& Engine::impl() {
  if (state_->forks != support::forks()) {
    const std::lock_guard lock(support::fork_mutex());
    state_->leave_inherited_impl();
    if (!state_->impl) state_->impl = make_impl();
    state_->forks = support::forks();
  }
  return *state_->impl;
}

Report Engine::fill(Histogram& histogram, const Samples& samples, const Options& options) {
  return impl().fill(histogram, samples, options);
}

Report Engine::fill(Histogram& histogram, const Records& records, const Options& options) {
  return impl().fill(histogram, records, options);
}

Histogram Engine::histogram(const Samples& samples, std::uint64_t bins, const Options& options) {
  query::Runner runner(*this, options);
  const query::Block whole{{{array(samples)}}};
  query::RangeQuery range(samples.type, samples.count, options);
  run(range, whole, runner);
  query::CountQuery counts({{Axis::regular(bins, range.extents().front())}}, range);
  run(counts, whole, runner);
  return std::move(counts).finish();
}

Extent Engine::extent(const Samples& samples, const Options& options) {
  return impl().extent(samples, options);
}

std::vector<Extent> Engine::extents(const Records& records, const Options& options) {
  return impl().extents(records, options);
}

std::vector<Number> Engine::quantiles(const GroupedValues& input, const Quantiles& wanted,
                                      const Options& options, Report* report) {
  query::Runner runner(*this, options);
  query::QuantileQuery query({input.values.type, wanted}, query::grouping_of(input));
  run(query, query::block_of(input), runner);
  if (report != nullptr) *report = std::move(runner.report);
  const query::FoundQuantiles found = std::move(query).finish();
  const std::size_t quantiles = wanted.q.size();
  std::vector<Number> by_group(found.values.size());
  for (std::size_t index = 0; index < by_group.size(); ++index) {
    by_group[index] =
        found.values.at(index % quantiles * (by_group.size() / quantiles) + index / quantiles);
  }
  if (found.empty_groups + found.weightless_groups > 0 &&
      !core::is_floating(found.values.type())) {  // which hold no NaN
    for (std::size_t group = 0; const Statistics& own : statistics(input, options)) {
      if (own.count == 0 || own.weight == 0)
        std::fill_n(&by_group[group * quantiles], quantiles, NAN);
      ++group;
    }
  }
  return by_group;
}

std::vector<Statistics> Engine::statistics(const GroupedValues& input, const Options& options,
                                           Report* report) {
  query::Runner runner(*this, options);
  const auto answer = [&](auto&& query) {
    run(query, query::block_of(input), runner);
    if (report != nullptr) *report = std::move(runner.report);
    return query.finish_each();
  };
  const query::Grouping grouping = query::grouping_of(input);
  return input.weights ? answer(query::WeightedStatisticsQuery(grouping, false))
                       : answer(query::StatisticsQuery(grouping));
}

engine::EngineImpl& engine::impl_of(Engine& engine) {
  return engine.impl();
}

}  // namespace cohist
