// The default policy on made-up clocks: how close to a perfect split its runs end.
#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <deque>
#include <functional>

#include "support/worklist/sides.hpp"

namespace cohist::test {
namespace {

using support::Range;

/// The seconds that one worker takes for the chunk at this part of the list.
using Cost = std::function<double(double place)>;

struct Crew {
  std::uint64_t workers;
  Cost cost;
  support::Terms terms;
  double start = 0;
  double merge = 0;       ///< the time that a worker takes after its last claim
  std::size_t depth = 1;  ///< the claims that a worker has in flight
};

class Simulation {
 public:
  Simulation(std::uint64_t chunks, Crew cpu, Crew gpu)
      : chunks_(chunks), cpu_(std::move(cpu)), gpu_(std::move(gpu)) {
    sides_.lay_out({.items = chunks,
                    .cpu_workers = cpu_.workers,
                    .gpu_workers = gpu_.workers,
                    .cpu_terms = cpu_.terms,
                    .gpu_terms = gpu_.terms});
    while (workers_.size() < cpu_.workers) workers_.push_back({&cpu_, &sides_.cpu, cpu_.start});
    while (workers_.size() < cpu_.workers + gpu_.workers)
      workers_.push_back({&gpu_, &sides_.gpu, gpu_.start});
  }

  /// The time of the best static split over that of the dynamic one.
  double efficiency() {
    double end = 0;
    while (!workers_.empty()) {
      const auto worker = std::ranges::min_element(workers_, {}, &Worker::wakes);
      if (take_turn(*worker)) continue;
      end = std::max(end, worker->wakes + worker->crew->merge);
      workers_.erase(worker);
    }
    EXPECT_EQ(sides_.cpu.list.left(), 0);
    return best_static() / end;
  }

  std::uint64_t gpu_claims = 0;

 private:
  struct Worker {
    const Crew* crew;
    const support::Side* side;
    double wakes;
    support::Policy policy{};
    std::deque<std::pair<double, std::uint64_t>> flying{};  // when a claim ends, and its chunks
    std::uint64_t claims = 0;
    std::uint64_t taken = 0;
    std::uint64_t last_chunks = 0;
    double claimed_at = 0;
  };

  [[nodiscard]] double seconds_for(const Crew& crew, Range chunks) const {
    double seconds = 0;
    for (std::uint64_t chunk = chunks.begin; chunk < chunks.end; ++chunk)
      seconds += crew.cost(static_cast<double>(chunk) / static_cast<double>(chunks_));
    return seconds;
  }

  [[nodiscard]] double best_static() const {
    double cpu = 0;
    double gpu = seconds_for(gpu_, {0, chunks_});
    double best = HUGE_VAL;
    for (std::uint64_t border = 0; border < chunks_; ++border) {
      best =
          std::min(best, std::max(cpu_.start + cpu / static_cast<double>(cpu_.workers) + cpu_.merge,
                                  gpu_.start + gpu / static_cast<double>(gpu_.workers)));
      cpu += seconds_for(cpu_, {border, border + 1});
      gpu -= seconds_for(gpu_, {border, border + 1});
    }
    return best;
  }

  /// Returns whether the worker goes on.
  bool take_turn(Worker& worker) {
    const support::Side& side = *worker.side;
    const double now = worker.wakes;
    std::erase_if(worker.flying, [&](const auto& claim) { return claim.first <= now; });
    const std::uint64_t queued = worker.flying.empty() ? 0 : worker.flying.front().second;
    const std::uint64_t wanted = worker.policy.chunks_to_claim(
        {{side.list, side.terms, side.workers + side.other_workers, side.workers, side.for_gpu,
          worker.claims, worker.taken, queued, worker.last_chunks,
          static_cast<float>(now - worker.claimed_at)}});
    const Range chunks = wanted > 0 ? side.list.claim(wanted) : Range{};
    worker.last_chunks = chunks.size();
    if (!chunks.empty()) {
      ++worker.claims;
      gpu_claims += side.for_gpu ? 1 : 0;
      worker.taken += chunks.size();
      worker.claimed_at = now;
      const double begins = worker.flying.empty() ? now : worker.flying.back().first;
      worker.flying.emplace_back(begins + seconds_for(*worker.crew, chunks), chunks.size());
    }
    if (worker.flying.empty()) return false;
    if (chunks.empty() || worker.flying.size() == worker.crew->depth)
      worker.wakes = worker.flying.front().first;
    return true;
  }

  support::Sides sides_;
  std::uint64_t chunks_;
  Crew cpu_;
  Crew gpu_;
  std::vector<Worker> workers_;
};

/// For so many workers, who together do `pace` chunks a second.
Cost even(double workers, double pace) {
  return [=](double /*place*/) { return workers / pace; };
}

const support::Terms thread_terms{.first = 8, .most = 8};
const support::Terms launch_terms{.first = 32, .grain = 4, .undivided = 32};

TEST(Adaptive, BothSidesFinishTogetherAtAnyPace) {
  for (const double share : {0.07, 0.3, 0.5, 0.7, 0.93}) {
    Simulation run(8192, {16, even(16, 1 - share), thread_terms},
                   {16, even(16, share), {.first = 4, .most = 32}});
    EXPECT_GT(run.efficiency(), 0.97) << share;
  }
}

TEST(Adaptive, AGpuWithQueuedLaunchesNeedsFewThoughThreadsClaimInStepOrWakeLate) {
  for (std::uint64_t chunks = 2000; chunks < 70'000; chunks += chunks / 2) {
    for (const double pace : {0.3, 1.3, 2.0}) {
      for (const double start : {0.0, 200.0}) {
        Simulation run(chunks, {16, even(16, pace), thread_terms, start},
                       {.workers = 1, .cost = even(1, 1), .terms = launch_terms, .depth = 2});
        EXPECT_GT(run.efficiency(), 0.95) << chunks << " " << pace << " " << start;
        EXPECT_LT(run.gpu_claims, 30);
      }
    }
  }
}

TEST(Adaptive, TheGpuCountsWhileThreadsMergeTheirTables) {
  for (const double pace : {0.3, 1.3}) {
    Crew cpu{.workers = 16, .cost = even(16, pace), .terms = thread_terms, .merge = 3000};
    Crew whole{.workers = 1, .cost = even(1, 1), .terms = launch_terms, .depth = 2};
    whole.terms.extra = 3000;
    EXPECT_GT(Simulation(16'000, cpu, whole).efficiency(), 0.97) << pace;
    cpu.terms.leave = 3000;
    EXPECT_GT(Simulation(16'000, cpu, {16, even(16, 1), {.first = 4, .most = 32}}).efficiency(),
              0.97)
        << pace;
  }
}

TEST(Adaptive, ClaimsThatAreSizedByTimeFollowUnevenWork) {
  const std::vector<Cost> shapes{
      [](double place) { return 0.01 + 2 * place; }, [](double place) { return 2.01 - 2 * place; },
      [](double place) { return std::abs(place - 0.5) < 0.3 ? 2 : 0.1; }};
  for (const Cost& shape : shapes) {
    for (const double gpu_lead : {1.0, 200.0}) {
      const Cost on_thread = [&](double place) { return shape(place) * 16 * gpu_lead * 2e-8; };
      const Cost on_block = [&](double place) { return shape(place) * 132 * 2e-8; };
      Simulation run(1 << 19, {16, on_thread, {.seconds = 16e-6F}},
                     {132, on_block, {.first = 128, .grain = 16, .most = 512, .seconds = 250e-6F}});
      EXPECT_GT(run.efficiency(), 0.95) << gpu_lead;
    }
  }
}

}  // namespace
}  // namespace cohist::test
