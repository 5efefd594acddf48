#include "cohist/engine.hpp"

#include <atomic>
#include <mutex>
#include <tuple>

#include "src/engine/engine_impl.hpp"
#include "support/fork.hpp"
#include "support/host.hpp"

namespace cohist {
namespace {

std::unique_ptr<engine::Core> make_core() {
  return std::make_unique<engine::Core>(engine::system_platform(), support::usable_cores());
}

}  // namespace

/// A core that came through a fork can be neither used nor destroyed: its threads are gone.
struct Engine::State {
  State() = default;
  State(const State&) = delete;
  State& operator=(const State&) = delete;
  ~State() { leave_inherited_core(); }

  void leave_inherited_core() {
    if (forks != support::forks()) std::ignore = core.release();
  }

  std::unique_ptr<engine::Core> core = make_core();
  std::atomic<unsigned> forks = support::forks();
};

Engine::Engine() : state_(std::make_unique<State>()) {}
Engine::~Engine() = default;
Engine::Engine(Engine&&) noexcept = default;
Engine& Engine::operator=(Engine&&) noexcept = default;

engine::Core& Engine::core() {
  if (state_->forks != support::forks()) {
    const std::lock_guard lock(support::fork_mutex());
    state_->leave_inherited_core();
    if (!state_->core) state_->core = make_core();
    state_->forks = support::forks();
  }
  return *state_->core;
}

Report Engine::fill(Histogram& histogram, const Samples& samples, const Options& options) {
  return core().fill(histogram, samples, options);
}

Report Engine::fill(Histogram& histogram, const Records& records, const Options& options) {
  return core().fill(histogram, records, options);
}

Extent Engine::extent(const Samples& samples, const Options& options) {
  return core().extent(samples, options);
}

std::vector<Extent> Engine::extents(const Records& records, const Options& options) {
  return core().extents(records, options);
}

}  // namespace cohist
