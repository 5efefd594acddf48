#include "src/engine/run.hpp"

#include <optional>
#include <string>

#include "src/engine/cpu_worker.hpp"
#include "src/engine/gpu_side.hpp"
#include "src/engine/lease_terms.hpp"
#include "src/engine/run_totals.hpp"
#include "support/profiler_range.hpp"
#include "support/waiting.hpp"

namespace cohist::engine {
namespace {

// Threads are still waking before this, so the pace says nothing.
constexpr double settled_seconds = 200e-6;

class Run {
 public:
  Run(const Job& job, Workshop& workshop, const LateGpu& late_gpu, const core::Slots& slots)
      : job_(job),
        plan_(job.plan),
        workshop_(workshop),
        late_gpu_(late_gpu),
        crew_{job, {job.cpu.counting, workshop.instruction_set, plan_.private_tables}},
        threads_(plan_.counters + plan_.feeders),
        totals_(job, slots, workshop.totals),
        gpu_side_(job) {}

  void execute(std::span<Gpu* const> gpus, Report& report) {
    const Poll poll = [this] { throw_if_stopped(job_.options); };
    phase(Activity::prepare, "prepare", [&] { prepare(gpus); });
    if (!threads_.empty()) {
      workshop_.pool.run(
          static_cast<unsigned>(threads_.size()), [this](unsigned index) { work(index); },
          [this] { look_around(); });
    }
    if (shared_histogram_ != nullptr) {
      phase(Activity::merge, "add to the shared histogram", [&] {
        gpu_side_.poll();
        totals_.move_to(shared_histogram_);
      });
    }
    if (!gpu_side_.gpus().empty()) {
      phase(Activity::wait, "wait for the GPU", [&] {
        gpu_side_.finish(poll);
        if (shared_histogram_ == nullptr) totals_.collect(gpu_side_.gpus(), poll);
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
  /// Something that the calling thread does while no other thread works.
  template <class Action>
  void phase(Activity activity, const char* name, const Action& action) {
    const support::ProfilerRange range(name);
    if (!job_.options.trace) return action();
    const double start = caller_.empty() ? 0 : job_.seconds_at(support::nanoseconds());
    action();
    caller_.push_back({activity, start, job_.seconds_at(support::nanoseconds())});
  }

  void prepare(std::span<Gpu* const> gpus) {
    if (plan_.gpus > 0 && !plan_.gpu_joins_late) gpu_side_.prepare(gpus);
    if (plan_.counters > 0) crew_.counter_setup.totals = &cpu_totals_.emplace(totals_.on_host());
    while (workshop_.counters.size() < plan_.counters) {
      workshop_.counters.push_back(std::make_unique<ThreadCounter>());
    }
    const std::size_t log_bytes = threads_.size() * lane_capacity * sizeof(support::Stretch);
    if (job_.options.trace && workshop_.logs.size() < log_bytes) {
      workshop_.logs = support::Pages(log_bytes);
    }
    lay_out_worklists();
    if (!gpu_side_.gpus().empty()) start_gpus();
  }

  void lay_out_worklists() {
    SharedPages pages{.counter = &gpu_counter_};
    if (plan_.worklist == Worklist::shared) {
      pages = gpu_side_.gpus().front()->shared_pages(job_.cells());
    }
    shared_histogram_ = pages.histogram;
    const support::Range all{0, job_.samples};
    const support::ChunkList gpu_list(
        plan_.parts && !plan_.blocks_claim() ? gpu_counter_ : *pages.counter,
        plan_.parts ? plan_.parts->gpu : all, plan_.chunk_samples);
    crew_.gpu = {.list = gpu_list,
                 .terms = gpu_lease_terms(job_),
                 .own = pages.gpu_status,
                 .other = pages.cpu_status,
                 .policy = plan_.policy,
                 .workers = gpu_claimers(gpu_list) + (plan_.parts ? 0 : plan_.counters)};
    crew_.cpu = {.list = plan_.parts ? support::ChunkList(cpu_counter_, plan_.parts->cpu,
                                                          plan_.chunk_samples)
                                     : gpu_list,
                 .terms = cpu_lease_terms(job_),
                 .own = pages.cpu_status,
                 .other = pages.gpu_status,
                 .patience = ~std::uint64_t{0},  // a thread's claim always returns
                 .policy = plan_.policy,
                 .workers = plan_.parts ? plan_.counters : crew_.gpu.workers};
    // The counter's page is still on this side.
    if (plan_.sides_lease() && plan_.counters > 0) crew_.cpu_leases.open(crew_.cpu);
  }

  [[nodiscard]] std::uint64_t gpu_claimers(const support::ChunkList& list) const {
    if (plan_.staged) return plan_.feeders;
    if (!plan_.blocks_claim()) return plan_.gpus;
    return gpu_side_.gpus().front()->claiming_blocks(list.all_items().size());
  }

  void start_gpus() {
    if (plan_.staged) {
      crew_.gpus = gpu_side_.gpus();
      crew_.staging = true;
    } else {
      gpu_side_.start(crew_.gpu, shared_histogram_);
    }
  }

  [[nodiscard]] support::Stretch* log_of(unsigned thread) const {
    if (!job_.options.trace) return nullptr;
    return workshop_.logs.data<support::Stretch>() + std::size_t{thread} * lane_capacity;
  }

  void work(unsigned index) {
    const support::ProfilerRange range(index < plan_.counters ? "count" : "feed the GPU");
    const auto go_on = [this, index] {
      if (index == 0) look_around();
      return !workshop_.pool.failed();
    };
    CpuWorker worker(crew_, index, go_on, log_of(index));
    if (index >= plan_.counters) {
      worker.stage_all(index - plan_.counters);
    } else if (plan_.feeders == 0 && index < plan_.stagers()) {
      worker.count_or_stage_all(*workshop_.counters[index], index);
    } else {
      worker.count_all(*workshop_.counters[index]);
    }
    threads_[index] = worker.record;
  }

  /// The calling thread's duties beside counting.
  void look_around() {
    throw_if_stopped(job_.options);
    gpu_side_.poll();
    if (!plan_.gpu_joins_late || !gpu_side_.gpus().empty()) return;
    const double seconds = clock_.seconds();
    const auto done = static_cast<double>(crew_.cpu.list.position());
    const double left = static_cast<double>(crew_.cpu.list.chunks()) - done;
    if (seconds < settled_seconds || done == 0 || left == 0) return;
    if (Gpu* const gpu = late_gpu_(seconds * left / done)) {
      gpu_side_.prepare({&gpu, 1});
      start_gpus();
    }
  }

  void describe(Report& report) {
    report.workers.reserve(plan_.counters + plan_.gpus);
    if (job_.options.trace) report.trace.push_back({"caller", {}});
    std::vector<Account> staged(plan_.staged ? plan_.gpus : 0);
    for (unsigned index = 0; index < threads_.size(); ++index) {
      ThreadRecord& thread = threads_[index];
      const bool counts = index < plan_.counters;
      const unsigned number = counts ? index : index - plan_.counters;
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
  alignas(64) const Job& job_;
  const Plan& plan_;
  Workshop& workshop_;
  const LateGpu& late_gpu_;
  support::Stopwatch clock_;
  Crew crew_;
  std::vector<ThreadRecord> threads_;
  std::vector<Span> caller_;
  RunTotals totals_;
  std::optional<kernels::cpu::Totals> cpu_totals_;
  std::uint64_t* shared_histogram_ = nullptr;
  GpuSide gpu_side_;  // last, so that the GPUs stop before anything that they use goes
};

}  // namespace

void run(const Job& job, Workshop& workshop, std::span<Gpu* const> gpus, const LateGpu& late_gpu,
         const core::Slots& slots, Report& report) {
  if (!job.plan.few) return Run(job, workshop, late_gpu, slots).execute(gpus, report);
  report.workers.resize(1);
  support::Timekeeper time(support::nanoseconds());
  kernels::cpu::count_few(job.cpu.counting, workshop.instruction_set, job.data, job.samples,
                          job.cpu.binnings.front()->slot_of_cell, slots.as<std::uint64_t>().data());
  time.note(Activity::count);
  report.workers.front() = worker_report(job, Processor::cpu, 0, {job.samples, 1}, time);
}

}  // namespace cohist::engine
