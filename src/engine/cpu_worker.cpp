#include "src/engine/cpu_worker.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "support/waiting.hpp"

namespace cohist::engine {
namespace {

// Enough that the threads seldom meet at the counter.
constexpr std::uint64_t claim_bytes = 1 << 20;

// How often a thread looks up from its work: every 10 to 100 us.
constexpr std::uint64_t piece_bytes = 128 << 10;

// Less does not repay a launch.
constexpr std::uint64_t least_staged_bytes = 256 << 10;

// Staging also loads the memory bus with a write and the GPU's read, so it must win by this much.
constexpr double staging_margin = 1.1;

// Every so many turns a thread does what seemed slower, in case the data has changed.
constexpr unsigned turns_between_trials = 32;

/// A running mean of samples per second.
class Pace {
 public:
  void record(std::uint64_t samples, double seconds) {
    const double latest = static_cast<double>(samples) / seconds;
    rate_ = records_++ < 2 ? latest : (rate_ + latest) / 2;  // the first meets cold caches
  }
  [[nodiscard]] bool known() const { return records_ >= 2; }
  [[nodiscard]] double rate() const { return rate_; }

 private:
  double rate_ = 0;
  unsigned records_ = 0;
};

std::uint64_t claim_parts(const Plan& plan) {
  return std::uint64_t{plan.counters + plan.feeders} * (plan.uses_gpu && !plan.staged ? 6 : 3);
}

}  // namespace

CpuWorker::CpuWorker(Crew& crew, unsigned index, std::function<bool()> go_on)
    : crew_(crew),
      job_(crew.job),
      index_(index),
      go_on_(std::move(go_on)),
      claimer_(index < job_.plan.counters ? crew.cpu.list : crew.gpu.list, claim_parts(job_.plan)) {
}

void CpuWorker::count_all(kernels::cpu::Counter& counter) {
  while (count_next(counter, claim_bytes) > 0) {
  }
  if (counted.claims > 0) counter.finish();
}

void CpuWorker::stage_all(unsigned lane) {
  Gpu& gpu = *crew_.staging_to;
  while (wait_for_slot(gpu, lane) && stage_next(gpu, lane) > 0) {
  }
}

void CpuWorker::count_or_stage_all(kernels::cpu::Counter& counter, unsigned lane) {
  Pace counting;
  Pace staging;
  for (unsigned turn = 1;; ++turn) {
    Gpu* const gpu = crew_.staging_to;
    const bool staging_wins = staging.rate() > staging_margin * counting.rate();
    const bool wants_to_stage =
        counting.known() &&
        (!staging.known() || staging_wins != (turn % turns_between_trials == 0));
    const bool stages = gpu != nullptr && wants_to_stage && gpu->in_flight(lane) < lane_depth;
    // A thread that would rather stage, or is only timing itself, counts little before it looks
    // again.
    const std::uint64_t count_bytes =
        gpu != nullptr && (staging_wins || !staging.known()) ? 2 * piece_bytes : claim_bytes;
    const support::Stopwatch clock;
    const std::uint64_t samples =
        stages ? stage_next(*gpu, lane) : count_next(counter, count_bytes);
    if (samples == 0) break;
    (stages ? staging : counting).record(samples, clock.seconds());
  }
  if (counted.claims > 0) counter.finish();
}

std::uint64_t CpuWorker::count_next(kernels::cpu::Counter& counter, std::uint64_t most_bytes) {
  const support::Range range = job_.plan.sides_lease()
                                   ? crew_.cpu_leases.take(crew_.cpu, lease_cursor_)
                                   : claimer_.next(1, job_.chunks_in(most_bytes));
  if (range.empty()) return 0;
  if (counted.claims++ == 0) counter.start(crew_.counter_setup, index_);
  const std::uint64_t piece = job_.samples_in(piece_bytes);
  for (std::uint64_t first = range.begin; first < range.end; first += piece) {
    if (!go_on_()) return 0;
    // The driver serves a block's page fault on a thread, which waited up to 10 ms for a busy core.
    if (job_.plan.sides_lease() && support::system_load(crew_.gpu.own->claiming) != 0) {
      std::this_thread::yield();
    }
    counter.count(job_.at(first), std::min(piece, range.end - first));
  }
  counted.samples += range.size();
  return range.size();
}

std::uint64_t CpuWorker::stage_next(Gpu& gpu, unsigned lane) {
  const support::Range range =
      claimer_.next(job_.chunks_in(least_staged_bytes), job_.chunks_in(slot_bytes));
  if (range.empty()) return 0;
  const std::uint64_t piece = job_.samples_in(slot_bytes);
  for (std::uint64_t first = range.begin; first < range.end; first += piece) {
    if (!wait_for_slot(gpu, lane)) return 0;
    const std::uint64_t count = std::min(piece, range.end - first);
    std::byte* const slot = gpu.slot(lane);
    std::memcpy(slot, job_.at(first), count * job_.counting.sample_bytes);
    gpu.launch(lane, slot, count);
  }
  ++staged.claims;
  staged.samples += range.size();
  return range.size();
}

bool CpuWorker::wait_for_slot(Gpu& gpu, unsigned lane) const {
  bool going = true;
  support::wait_until([&] {
    going = go_on_();
    return !going || gpu.in_flight(lane) < lane_depth;
  });
  return going;
}

}  // namespace cohist::engine
