#include "src/engine/run/run.hpp"

#include <algorithm>
#include <optional>
#include <string>
#include <thread>

#include "src/engine/run/cpu_worker.hpp"
#include "src/engine/run/gpu_side.hpp"
#include "src/engine/run/run_totals.hpp"
#include "src/engine/run/serving_switch.hpp"
#include "src/engine/run/worklists.hpp"
#include "support/profiler_range.hpp"
#include "support/waiting.hpp"

namespace cohist::engine {
namespace {

// Threads are still waking before this, so the pace says nothing.
constexpr double settled_seconds = 200e-6;

class Run {
 public:
  Run(Job& job, CpuResources& resources, const LateGpu& late_gpu, const core::Slots& slots)
      : job_(job),
        plan_(job.plan),
        resources_(resources),
        late_gpu_(late_gpu),
        state_{job, {job.cpu.counting, resources.instruction_set, plan_.private_tables}},
        threads_(plan_.threads()),
        totals_(job, slots, resources.totals),
        gpu_side_(job) {}

  void execute(std::span<Gpu* const> gpus, Report& report) {
    const Poll poll = [this] { throw_if_stopped(job_.options); };
    phase(Activity::prepare, "prepare", [&] { prepare(gpus); });
    if (threads_.empty()) {
      start_gpus();
    } else {
      resources_.pool.run(
          static_cast<unsigned>(threads_.size()), [this](unsigned index) { work(index); },
          [this] { poll_gpu_and_caller(); });
    }
    if (!gpu_side_.gpus().empty()) {
      phase(Activity::wait, "wait for the GPU", [&] {
        gpu_side_.launch_the_rest(poll);
        if (shared_ != nullptr) return totals_.add_up_in(*shared_, poll);
        totals_.collect(gpu_side_.gpus(), poll);
      });
    }
    phase(Activity::merge, "check", [&] {
      describe(report);
      totals_.check(report);
    });
    totals_.add_to_histogram();
    if (!job_.options.trace) return;
    caller_.back().end = job_.seconds_at(support::nanoseconds());
    report.trace.front().spans = std::move(caller_);
  }

 private:
  /// Something that the calling thread does beside counting.
  template <class Action>
  void phase(Activity activity, const char* name, const Action& action) {
    const support::ProfilerRange range(name);
    if (!job_.options.trace) return action();
    const double start = caller_.empty() ? 0 : job_.seconds_at(support::nanoseconds());
    action();
    caller_.push_back({activity, start, job_.seconds_at(support::nanoseconds())});
  }

  void prepare(std::span<Gpu* const> gpus) {
    if (plan_.cpu_workers > 0)
      state_.counter_setup.totals = &cpu_totals_.emplace(totals_.on_host());
    while (resources_.counters.size() < plan_.cpu_workers) {
      resources_.counters.push_back(std::make_unique<ThreadCounter>());
    }
    const std::size_t log_bytes = threads_.size() * lane_capacity * sizeof(support::Interval);
    if (job_.options.trace && resources_.logs.size() < log_bytes) {
      resources_.logs = support::Pages(log_bytes);
    }
    const std::uint64_t before = job_.starts_gpu ? support::nanoseconds() : 0;
    if (plan_.gpus > 0 && !plan_.gpu_joins_late) gpu_side_.prepare(gpus);
    lay_out_worklists();
    if (plan_.serves_blocks()) lay_out_ring();
    if (!gpu_side_.gpus().empty()) open_queues();
    if (job_.starts_gpu) job_.began += support::nanoseconds() - before;
  }

  void lay_out_worklists() {
    const support::Range all{0, job_.samples};
    const Parts parts = plan_.parts.value_or(Parts{all, all});
    state_.cpu = {.terms = cpu_lease_terms(job_),
                  .patience = ~std::uint64_t{0},  // a thread's claim always returns
                  .policy = plan_.policy};
    state_.gpu = {.terms = gpu_lease_terms(job_), .policy = plan_.policy};
    Counters counters{plan_.parts ? cpu_counter_ : gpu_counter_, gpu_counter_};
    if (plan_.worklist == Worklist::shared) share_worklist(counters);
    state_.cpu.list = {counters.cpu, parts.cpu, plan_.chunk_samples};
    state_.gpu.list = {counters.gpu, parts.gpu, plan_.chunk_samples};
    state_.gpu.workers = gpu_claimers(parts.gpu.size()) + (plan_.parts ? 0 : plan_.cpu_workers);
    state_.cpu.workers = plan_.parts ? plan_.cpu_workers : state_.gpu.workers;
  }

  struct Counters {
    support::ClaimCounter cpu;
    support::ClaimCounter gpu;
  };

  /// Puts in managed counters for those that blocks claim from.
  void share_worklist(Counters& counters) {
    const bool both_claim = !plan_.parts && plan_.cpu_workers > 0;
    if (both_claim && plan_.sides_lease()) set_first_leases_aside();
    shared_ = &gpu_side_.gpus().front()->shared_histogram();
    shared_->start_run({job_.cells(), job_.gpu.first_cell, job_.summing(), plan_.cpu_workers > 0},
                       state_.gpu.first_lease.end);
    state_.cpu.own = state_.gpu.other = &shared_->control().cpu_progress;
    state_.gpu.own = state_.cpu.other = &shared_->control().gpu_progress;
    if (!both_claim) {
      if (plan_.blocks_claim()) counters.gpu = shared_->gpu_counter();
    } else if (plan_.stationary_counter) {
      counters.cpu = counters.gpu = shared_->stationary_counter();
    } else {
      counters = {shared_->moving_counter(false), shared_->moving_counter(true)};
    }
  }

  /// So that neither side begins by waiting for a claim.
  void set_first_leases_aside() {
    const std::uint64_t chunks = support::divide_up(job_.samples, plan_.chunk_samples);
    const std::uint64_t border = std::min(state_.cpu.terms.first, chunks / 2);
    state_.cpu.first_lease = {0, border};
    state_.gpu.first_lease = {border, border + std::min(state_.gpu.terms.first, chunks / 3)};
  }

  void lay_out_ring() {
    shared_->control().staging = {};
    state_.ring = {shared_->control().staging.data(), gpu_side_.gpus().front()->ring_buffers(),
                   job_.samples_in_buffer()};
  }

  [[nodiscard]] std::uint64_t gpu_claimers(std::uint64_t samples) const {
    if (plan_.blocks_claim()) return gpu_side_.gpus().front()->claiming_blocks(samples);
    return plan_.staged ? plan_.feeders : plan_.gpus;
  }

  /// Lets threads stage and launch, if they are to.
  void open_queues() {
    state_.gpus = gpu_side_.gpus();
    state_.staging = plan_.stagers() > 0;
  }

  /// The other threads are at work by now, so they do not wait for the launch.
  void start_gpus() {
    if (gpu_side_.gpus().empty()) return;
    phase(Activity::prepare, "launch", [&] {
      if (plan_.stagers() == 0) gpu_side_.start(state_.gpu, state_.ring);
      if (shared_ != nullptr) shared_->prepare_histogram();
    });
  }

  [[nodiscard]] support::Interval* log_of(unsigned thread) const {
    if (!job_.options.trace) return nullptr;
    return resources_.logs.data<support::Interval>() + std::size_t{thread} * lane_capacity;
  }

  void work(unsigned index) {
    const support::ProfilerRange range(index < plan_.cpu_workers ? "count" : "feed the GPU");
    const auto go_on = [this, is_caller = std::this_thread::get_id() == caller_id_] {
      if (is_caller) poll_gpu_and_caller();
      return !resources_.pool.failed();
    };
    if (index == 0) start_gpus();
    CpuWorker worker(state_, index, go_on, log_of(index));
    const bool is_feeder = index >= plan_.cpu_workers;
    if (plan_.serves_blocks()) {
      if (!is_feeder) worker.count_all(*resources_.counters[index]);
      if (is_feeder || plan_.feeders == 0) worker.serve_blocks_to_the_end();
    } else if (is_feeder) {
      worker.stage_all(index - plan_.cpu_workers);
    } else if (plan_.feeders == 0 && index < plan_.stagers()) {
      worker.count_or_stage_all(*resources_.counters[index], index);
    } else {
      worker.count_all(*resources_.counters[index]);
    }
    threads_[index] = worker.record;
  }

  /// The calling thread's duties beside counting.
  void poll_gpu_and_caller() {
    throw_if_stopped(job_.options);
    gpu_side_.poll();
    if (shared_ != nullptr && gpu_side_.all_launched() && !state_.gpu_has_finished) {
      state_.gpu_has_finished = shared_->poll();
    }
    if (plan_.serves_blocks()) {
      state_.serving = serving_.update(job_.seconds_at(support::nanoseconds()),
                                       static_cast<double>(state_.handled));
    }
    if (!plan_.gpu_joins_late || !gpu_side_.gpus().empty()) return;
    const double seconds = clock_.seconds();
    const auto done = static_cast<double>(state_.cpu.list.position());
    const double left = static_cast<double>(state_.cpu.list.chunks()) - done;
    if (seconds < settled_seconds || done == 0 || left == 0) return;
    if (Gpu* const gpu = late_gpu_(seconds * left / done)) {
      gpu_side_.prepare({&gpu, 1});
      open_queues();
      start_gpus();
    }
  }

  void describe(Report& report) {
    report.workers.reserve(plan_.cpu_workers + plan_.gpus);
    if (job_.options.trace) report.trace.push_back({"caller", {}});
    std::vector<Account> staged(plan_.staged ? plan_.gpus : 0);
    for (unsigned index = 0; index < threads_.size(); ++index) {
      ThreadAccount& thread = threads_[index];
      const bool counts = index < plan_.cpu_workers;
      const unsigned number = counts ? index : index - plan_.cpu_workers;
      if (counts) {
        report.workers.push_back(worker_report(job_, Processor::cpu, static_cast<int>(index),
                                               thread.counted, thread.time));
      }
      if (plan_.staged) {
        staged[number % plan_.gpus].samples += thread.staged.samples;
        staged[number % plan_.gpus].claims += thread.staged.claims;
      }
      if (job_.options.trace) {
        report.trace.push_back(lane_of(job_, (counts ? "CPU " : "feeder ") + std::to_string(number),
                                       {log_of(index), thread.time.close_log()}));
      }
    }
    gpu_side_.report(staged, report);
  }

  alignas(64) std::uint64_t cpu_counter_ = 0;
  alignas(64) std::uint64_t gpu_counter_ = 0;
  alignas(64) Job& job_;
  const Plan& plan_;
  CpuResources& resources_;
  const LateGpu& late_gpu_;
  support::Stopwatch clock_;
  std::thread::id caller_id_ = std::this_thread::get_id();
  SharedRunState state_;
  ServingSwitch serving_;
  std::vector<ThreadAccount> threads_;
  std::vector<Span> caller_;
  RunTotals totals_;
  std::optional<kernels::cpu::Totals> cpu_totals_;
  SharedHistogram* shared_ = nullptr;  // on the shared worklist
  GpuSide gpu_side_;  // last, so that the GPUs stop before anything that they use goes
};

}  // namespace

void run(Job& job, CpuResources& resources, std::span<Gpu* const> gpus, const LateGpu& late_gpu,
         const core::Slots& slots, Report& report) {
  if (!job.plan.few) return Run(job, resources, late_gpu, slots).execute(gpus, report);
  report.workers.resize(1);
  support::Timekeeper time(support::nanoseconds());
  kernels::cpu::count_few(job.cpu.counting, resources.instruction_set, job.data, job.samples,
                          job.cpu.binnings.front()->slot_of_cell, slots.as<std::uint64_t>().data());
  time.note(Activity::count);
  report.workers.front() = worker_report(job, Processor::cpu, 0, {job.samples, 1}, time);
}

}  // namespace cohist::engine
