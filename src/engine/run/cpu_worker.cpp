#include "src/engine/run/cpu_worker.hpp"

#include <algorithm>
#include <utility>

#include "src/engine/tuning.hpp"
#include "support/profiler_range.hpp"
#include "support/waiting.hpp"

namespace cohist::engine {
namespace {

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

}  // namespace

CpuWorker::CpuWorker(SharedRunState& state, unsigned index, std::function<bool()> go_on,
                     support::Interval* log)
    : state_(state),
      job_(state.job),
      index_(index),
      go_on_(std::move(go_on)),
      side_(index < job_.plan.cpu_workers ? state.lists.cpu : state.lists.gpu),
      account_{
          {},
          {},
          support::Timekeeper(support::nanoseconds(), log, log != nullptr ? lane_capacity : 0)} {}

ThreadAccount CpuWorker::work() {
  const Plan& plan = job_.plan;
  const bool is_feeder = index_ >= plan.cpu_workers;
  if (plan.serves_blocks()) {
    if (!is_feeder) count_all();
    if (is_feeder || plan.feeders == 0) serve_blocks_to_the_end();
  } else if (is_feeder) {
    stage_all(index_ - plan.cpu_workers);
  } else if (plan.feeders == 0 && index_ < plan.stagers()) {
    count_or_stage_all();
  } else {
    count_all();
  }
  return account_;
}

void CpuWorker::count_all() {
  while (count_next(state_.lists.cpu.terms) > 0) {
  }
  merge();
}

void CpuWorker::stage_all(unsigned stager) {
  const Feed feed = feed_of(stager);
  while (wait_for_buffer(feed) && stage_next(feed) > 0) {
  }
}

/// At each turn it does whichever of the two it does faster.
void CpuWorker::count_or_stage_all() {
  Pace counting;
  Pace staging;
  for (unsigned turn = 1;; ++turn) {
    const bool gpu_is_ready = state_.staging;
    const bool staging_wins = staging.rate() > tuning::staging_margin * counting.rate();
    const bool wants_to_stage =
        counting.known() &&
        (!staging.known() || staging_wins != (turn % tuning::turns_between_trials == 0));
    const bool stages = gpu_is_ready && wants_to_stage && feed_of(index_).has_room();
    // A thread that would rather stage, or is only timing itself, counts only a little before it
    // decides again.
    support::Terms terms = state_.lists.cpu.terms;
    if (gpu_is_ready && (staging_wins || !staging.known())) {
      terms.most = job_.chunks_in(2 * tuning::piece_bytes);
      terms.first = std::min(terms.first, terms.most);
    }
    const support::Stopwatch clock;
    const std::uint64_t samples = stages ? stage_next(feed_of(index_)) : count_next(terms);
    if (samples == 0) break;
    (stages ? staging : counting).record(samples, clock.seconds());
  }
  merge();
}

CpuWorker::Feed CpuWorker::feed_of(unsigned stager) const {
  return {*state_.gpus[stager % job_.plan.gpus], stager / job_.plan.gpus};
}

support::Range CpuWorker::claim(const support::Terms& terms, Account& account) {
  const std::uint64_t earlier_claims = claimer_.claims();
  side_.terms = terms;
  const support::Range range = claimer_.next(side_, account_.time);
  account.samples += range.size();
  account.claims += claimer_.claims() - earlier_claims;
  return range;
}

std::uint64_t CpuWorker::count_next(const support::Terms& terms) {
  const support::Range range = claim(terms, account_.counted);
  if (range.empty()) return 0;
  if (!std::exchange(has_counted_, true)) state_.reduction.start(index_);
  const bool serves = job_.plan.serves_blocks() && job_.plan.feeders == 0;
  const std::uint64_t piece_samples = job_.samples_in(tuning::piece_bytes);
  for (std::uint64_t first = range.begin; first < range.end; first += piece_samples) {
    if (!go_on_()) return 0;
    const support::Range piece{first, std::min(first + piece_samples, range.end)};
    serves ? count_and_serve(piece, range) : state_.reduction.reduce(index_, piece, range);
  }
  if (!serves) account_.time.note(Activity::count, range.size());
  return range.size();
}

std::uint64_t CpuWorker::stage_next(const Feed& feed) {
  const support::Range range = claim(state_.lists.gpu.terms, account_.staged);
  const std::uint64_t piece = job_.buffer_samples;
  for (std::uint64_t first = range.begin; first < range.end; first += piece) {
    if (!wait_for_buffer(feed)) return 0;
    const support::Range part{first, std::min(first + piece, range.end)};
    job_.input.stage(part, feed.gpu.buffer(feed.queue));
    feed.gpu.launch(feed.queue, part);
    account_.time.note(Activity::copy, part.size());
  }
  return range.size();
}

void CpuWorker::serve_blocks_to_the_end() {
  for (bool over = false; !over;) {
    support::wait_until([&] {
      over = !go_on_() || state_.gpu_has_finished;
      return over || serve_a_block(Activity::wait);
    });
  }
}

void CpuWorker::count_and_serve(support::Range piece, support::Range claimed) {
  state_.reduction.reduce(index_, piece, claimed);
  account_.time.note(Activity::count, piece.size());
  state_.handled += piece.size();
  while (state_.serving && serve_a_block(Activity::claim) && go_on_()) {
  }
}

bool CpuWorker::serve_a_block(Activity so_far) {
  return state_.lists.ring.serve(state_.next_request,
                                 [&](support::Range samples, std::byte* buffer) {
                                   account_.time.note(so_far);
                                   job_.input.stage(samples, buffer);
                                   account_.time.note(Activity::copy, samples.size());
                                   state_.handled += samples.size();
                                 });
}

void CpuWorker::merge() {
  if (!has_counted_) return;
  const support::ProfilerRange range("merge");
  state_.reduction.finish(index_);
  account_.time.note(Activity::merge);
}

bool CpuWorker::wait_for_buffer(const Feed& feed) {
  bool going = true;
  unsigned looks = 0;
  support::wait_until([&] {
    ++looks;
    going = go_on_();
    return !going || feed.has_room();
  });
  if (looks > 1) account_.time.note(Activity::wait);
  return going;
}

}  // namespace cohist::engine
