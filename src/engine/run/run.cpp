#include "src/engine/run/run.hpp"

#include <string>
#include <thread>

#include "src/engine/run/cpu_worker.hpp"
#include "src/engine/run/gpu_side.hpp"
#include "src/engine/run/run_totals.hpp"
#include "src/engine/run/serving_switch.hpp"
#include "src/engine/tuning.hpp"
#include "support/profiler_range.hpp"
#include "support/waiting.hpp"

namespace cohist::engine {
namespace {

class Run {
 public:
  Run(Job& job, Reduction& reduction, CpuResources& resources, GpuRegistry& registry)
      : job_(job),
        plan_(job.plan),
        resources_(resources),
        registry_(registry),
        state_{job, reduction},
        threads_(plan_.threads()),
        totals_(job, reduction, resources),
        gpu_side_(job) {}

  void execute(std::span<Gpu* const> gpus, Report& report) {
    const Poll poll = [this] { job_.throw_if_stopped(); };
    phase(Activity::prepare, "prepare", [&] { prepare(gpus); });
    if (threads_.empty()) {
      start_gpus();
    } else {
      resources_.pool.run(
          static_cast<unsigned>(threads_.size()), [this](unsigned index) { work(index); },
          [this] { do_callers_duties(); });
    }
    if (!gpu_side_.gpus().empty()) {
      phase(Activity::wait, "wait for the GPU", [&] {
        gpu_side_.launch_the_rest(poll);
        if (plan_.worklist == Worklist::shared) return totals_.add_up(poll);
        totals_.collect(gpu_side_.gpus(), poll);
      });
    }
    phase(Activity::merge, "check", [&] { describe(report); });
    totals_.deliver(report);  // nothing may throw from here on
    if (!job_.options().trace) return;
    caller_.back().end = job_.seconds_at(support::nanoseconds());
    report.trace.front().spans = std::move(caller_);
  }

 private:
  /// Something that the calling thread does beside counting.
  template <class Action>
  void phase(Activity activity, const char* name, const Action& action) {
    const support::ProfilerRange range(name);
    if (!job_.options().trace) return action();
    const double start = caller_.empty() ? 0 : job_.seconds_at(support::nanoseconds());
    action();
    caller_.push_back({activity, start, job_.seconds_at(support::nanoseconds())});
  }

  void prepare(std::span<Gpu* const> gpus) {
    if (plan_.cpu_workers > 0) state_.reduction.prepare_threads(plan_, totals_.on_host());
    const std::size_t log_bytes = threads_.size() * lane_capacity * sizeof(support::Interval);
    if (job_.options().trace && resources_.logs.size() < log_bytes) {
      resources_.logs = support::Pages(log_bytes);
    }
    const std::uint64_t before = job_.starts_gpu ? support::nanoseconds() : 0;
    const bool has_gpus = plan_.gpus > 0 && !plan_.gpu_joins_late;
    if (has_gpus) prepare_gpus(gpus);
    if (plan_.worklist == Worklist::shared) totals_.share_with(*gpus.front());
    state_.lists.prepare(job_, has_gpus ? gpus.front() : nullptr);
    if (job_.starts_gpu) job_.began += support::nanoseconds() - before;
  }

  void prepare_gpus(std::span<Gpu* const> gpus) {
    gpu_side_.prepare(gpus, state_.reduction.gpu_kernel());
    state_.gpus = gpu_side_.gpus();
    state_.staging = plan_.stagers() > 0;
  }

  [[nodiscard]] int first_device() const { return job_.settings.devices.front(); }

  /// The other threads are at work by now, so they do not wait for the launch.
  void start_gpus() {
    if (gpu_side_.gpus().empty() || plan_.stagers() > 0) return;
    phase(Activity::prepare, "launch", [&] { gpu_side_.start(state_.lists); });
  }

  [[nodiscard]] support::Interval* log_of(unsigned thread) const {
    if (!job_.options().trace) return nullptr;
    return resources_.logs.data<support::Interval>() + std::size_t{thread} * lane_capacity;
  }

  void work(unsigned index) {
    const support::ProfilerRange range(index < plan_.cpu_workers ? "count" : "feed the GPU");
    const auto go_on = [this, is_caller = std::this_thread::get_id() == caller_id_] {
      if (is_caller) do_callers_duties();
      return !resources_.pool.failed();
    };
    if (index == 0) start_gpus();
    threads_[index] = CpuWorker(state_, index, go_on, log_of(index)).work();
  }

  /// The calling thread's duties beside counting.
  void do_callers_duties() {
    job_.throw_if_stopped();
    gpu_side_.poll();
    if (plan_.worklist == Worklist::shared && gpu_side_.all_launched()) {
      totals_.publish();
      if (plan_.staged && !state_.gpu_has_finished)
        state_.gpu_has_finished = gpu_side_.gpus().front()->is_idle();
    }
    if (plan_.serves_blocks() && !plan_.parts) {
      state_.serving = serving_.update(job_.seconds_at(support::nanoseconds()),
                                       static_cast<double>(state_.handled));
    }
    if (plan_.gpu_joins_late && gpu_side_.gpus().empty()) look_for_late_gpu();
  }

  void look_for_late_gpu() {
    const double seconds = clock_.seconds();
    const auto left = static_cast<double>(state_.lists.cpu.list.left());
    const double done = static_cast<double>(state_.lists.cpu.list.chunks()) - left;
    if (seconds < tuning::settled_seconds || done == 0 || left == 0) return;
    if (Gpu* const gpu = registry_.if_worthwhile(first_device(), seconds * left / done)) {
      prepare_gpus({&gpu, 1});
      start_gpus();
    }
  }

  void describe(Report& report) {
    report.workers.reserve(plan_.cpu_workers + plan_.gpus);
    if (job_.options().trace) report.trace.push_back({"caller", {}});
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
      if (job_.options().trace) {
        report.trace.push_back(lane_of(job_, (counts ? "CPU " : "feeder ") + std::to_string(number),
                                       {log_of(index), thread.time.close_log()}));
      }
    }
    gpu_side_.report(staged, report);
  }

  Job& job_;
  const Plan& plan_;
  CpuResources& resources_;
  GpuRegistry& registry_;
  support::Stopwatch clock_;
  std::thread::id caller_id_ = std::this_thread::get_id();
  SharedRunState state_;
  ServingSwitch serving_;
  std::vector<ThreadAccount> threads_;
  std::vector<Span> caller_;
  RunTotals totals_;
  GpuSide gpu_side_;  // last, so that the GPUs stop before anything that they use goes
};

}  // namespace

void CpuResources::in_parallel(std::uint64_t items, std::uint64_t each, unsigned cores,
                               const Options& options,
                               const std::function<void(support::Range)>& work) {
  const std::uint64_t threads = std::min<std::uint64_t>(
      support::divide_up(items, each), options.threads > 0U ? *options.threads : cores);
  if (items <= each) return work({0, items});
  std::atomic<std::uint64_t> next = 0;
  pool.run(pool.reserve(static_cast<unsigned>(threads)), [&](unsigned thread) {
    for (std::uint64_t first = 0; !pool.failed() && (first = next.fetch_add(each)) < items;) {
      if (thread == 0 && options.should_stop && options.should_stop()) throw Interrupted();
      work({first, std::min(first + each, items)});
    }
  });
}

void run(Job& job, Reduction& reduction, CpuResources& resources, GpuRegistry& registry,
         std::span<Gpu* const> gpus, Report& report) {
  if (job.plan.few) {
    report.workers.reserve(1);
    support::Timekeeper time(job.began);
    if (reduction.reduce_directly()) {
      time.note(Activity::count);
      report.workers.push_back(worker_report(job, Processor::cpu, 0, {job.input.samples, 1}, time));
      return;
    }
  }
  Run(job, reduction, resources, registry).execute(gpus, report);
}

}  // namespace cohist::engine
