#include "cohist/engine.hpp"

#include <atomic>
#include <mutex>
#include <tuple>

#include "src/query/quantile_query.hpp"
#include "src/query/statistics_query.hpp"
#include "src/engine/engine_impl.hpp"
#include "src/query/range_query.hpp"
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
  const bool by_value = engine::pays_by_value(array(samples), options);
  Histogram counts(by_value ? engine::axis_of_values(samples.type)
                            : Axis::regular(bins, extent(samples, options)));
  fill(counts, samples, options);
  if (!by_value) return counts;
  return engine::regroup(counts, samples.type,
                         Axis::regular(bins, engine::extent_of_values(counts, samples.type)));
}

Extent Engine::extent(const Samples& samples, const Options& options) {
  return impl().extent(samples, options);
}

std::vector<Extent> Engine::extents(const Records& records, const Options& options) {
  return impl().extents(records, options);
}

std::vector<Number> Engine::quantiles(const GroupedValues& input, const Quantiles& wanted,
                                      const Options& options, Report* report) {
  const engine::QuantileRule rule(input.values.type, wanted);
  engine::Passes passes{impl(), options};
  std::vector<Number> found(engine::groups_in(input) * wanted.q.size());
  engine::find_quantiles(passes, input, rule,
                         [&](std::size_t index, Number value) { found[index] = value; });
  if (report != nullptr) *report = std::move(passes.report);
  return found;
}

std::vector<Statistics> Engine::statistics(const GroupedValues& input, const Options& options,
                                           Report* report) {
  engine::Passes passes{impl(), options};
  std::vector<Statistics> found = engine::find_statistics(passes, input);
  if (report != nullptr) *report = std::move(passes.report);
  return found;
}

engine::EngineImpl& engine::impl_of(Engine& engine) {
  return engine.impl();
}

}  // namespace cohist
