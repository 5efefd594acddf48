#include "cohist/engine.hpp"

#include "src/engine/core.hpp"
#include "support/host.hpp"

namespace cohist {

Engine::Engine()
    : core_(std::make_unique<engine::Core>(engine::system_platform(), support::usable_cores())) {}

Engine::~Engine() = default;
Engine::Engine(Engine&&) noexcept = default;
Engine& Engine::operator=(Engine&&) noexcept = default;

Report Engine::fill(Histogram& histogram, const Samples& samples, const Options& options) {
  return core_->fill(histogram.axis_, histogram.slots_, samples, options);
}

Extent Engine::extent(const Samples& samples, const Options& options) {
  return core_->extent(samples, options);
}

}  // namespace cohist
