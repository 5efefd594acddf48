#include "src/engine/run.hpp"

#include <algorithm>
#include <numeric>
#include <optional>
#include <string>

#include "src/engine/cpu_worker.hpp"
#include "src/engine/gpu_worker.hpp"
#include "src/engine/lease_terms.hpp"
#include "support/waiting.hpp"

namespace cohist::engine {
namespace {

// Larger totals are mapped afresh for each run, and so are given back after it.
constexpr std::size_t max_kept_totals_bytes = std::size_t{32} << 20;

// Threads are still waking before this, so the pace says nothing.
constexpr double settled_seconds = 200e-6;

class Run {
 public:
  Run(const Job& job, Workshop& workshop, const GpuSource& gpu_source)
      : job_(job),
        plan_(job.plan),
        workshop_(workshop),
        gpu_source_(gpu_source),
        crew_{job, {job.counting, workshop.instruction_set, plan_.private_tables}},
        counted_(plan_.counters),
        staged_(plan_.counters + plan_.feeders) {}

  // Whatever went wrong, the GPU must be done with the input before the caller may free it.
  ~Run() {
    if (gpu_ != nullptr && !gpu_finished_) gpu_->abandon();
  }
  Run(const Run&) = delete;
  Run& operator=(const Run&) = delete;

  std::vector<WorkerReport> execute(std::span<std::uint64_t> slots) {
    if (plan_.uses_gpu && !plan_.gpu_joins_late) prepare(*gpu_source_(0));
    lay_out();
    if (gpu_ != nullptr) start_gpu();
    if (!staged_.empty()) {
      workshop_.pool.run(
          static_cast<unsigned>(staged_.size()), [this](unsigned index) { work(index); },
          [this] { look_around(); });
    }
    if (shared_histogram_ != nullptr) publish_cpu_totals();
    std::vector<WorkerReport> workers;
    workers.reserve(counted_.size() + 1);
    for (int index = 0; const Account& account : counted_) {
      workers.push_back({Processor::cpu, index++, account.samples, account.claims});
    }
    if (gpu_ != nullptr) {
      const Account account = finish_gpu();
      workers.push_back({Processor::gpu, gpu_->info().device, account.samples, account.claims});
    }
    check_total();
    job_.binning->fold(totals_, slots);
    return workers;
  }

 private:
  [[nodiscard]] unsigned lanes() const {
    if (!plan_.staged) return 1;
    return plan_.feeders > 0 ? plan_.feeders : std::min(plan_.counters, max_lanes);
  }

  void prepare(Gpu& gpu) {
    gpu_ = &gpu;
    gpu.prepare({job_.binning, job_.counting, job_.options.blocks, job_.options.block_threads,
                 lanes(), plan_.staged, job_.memory != Memory::device});
  }

  /// Makes the totals, the worklists and the threads' counters.
  void lay_out() {
    totals_ = zeroed_host_totals();
    crew_.counter_setup.totals = &cpu_totals_.emplace(totals_);
    SharedPages pages{.counter = &cpu_counter_};
    if (plan_.worklist == Worklist::shared) pages = gpu_->shared_pages();
    shared_histogram_ = pages.histogram;
    support::ChunkList cpu_list(*pages.counter, {0, job_.samples}, plan_.chunk_samples);
    support::ChunkList gpu_list = cpu_list;
    if (plan_.cpu_samples) {
      cpu_list = {cpu_counter_, {0, *plan_.cpu_samples}, plan_.chunk_samples};
      gpu_list = {gpu_counter_, {*plan_.cpu_samples, job_.samples}, plan_.chunk_samples};
    }
    constexpr std::uint64_t endless = ~std::uint64_t{0};  // a thread's claim always returns
    crew_.cpu = {cpu_list, cpu_lease_terms(job_), pages.cpu_status, pages.gpu_status, endless};
    crew_.gpu = {gpu_list, gpu_lease_terms(job_), pages.gpu_status, pages.cpu_status};
    // The counter's page is still on this side.
    if (plan_.sides_lease() && plan_.counters > 0) crew_.cpu_leases.open(crew_.cpu);
    while (workshop_.counters.size() < plan_.counters) {
      workshop_.counters.push_back(std::make_unique<kernels::cpu::Counter>());
    }
  }

  std::uint64_t* zeroed_host_totals() {
    const std::size_t bytes = job_.counting.cells * sizeof(std::uint64_t);
    support::Pages& pages = bytes > max_kept_totals_bytes ? passing_totals_ : workshop_.totals;
    if (pages.size() < bytes) {
      pages = support::Pages(bytes);
    } else {
      std::fill_n(pages.data<std::uint64_t>(), job_.counting.cells, 0);
    }
    return pages.data<std::uint64_t>();
  }

  void start_gpu() {
    if (plan_.staged) {
      crew_.staging_to = gpu_;
    } else {
      gpu_worker_.emplace(*gpu_, job_, crew_.gpu, shared_histogram_);
    }
  }

  void work(unsigned index) {
    CpuWorker worker(crew_, index, [this, index] {
      if (index == 0) look_around();
      return !workshop_.pool.failed();
    });
    if (index >= plan_.counters) {
      worker.stage_all(index - plan_.counters);
    } else if (plan_.staged && plan_.feeders == 0 && index < lanes()) {
      worker.count_or_stage_all(*workshop_.counters[index], index);
    } else {
      worker.count_all(*workshop_.counters[index]);
    }
    if (index < plan_.counters) counted_[index] = worker.counted;
    staged_[index] = worker.staged;
  }

  /// The calling thread's duties beside counting.
  void look_around() {
    throw_if_stopped(job_.options);
    if (gpu_worker_) gpu_worker_->poll();
    if (gpu_ != nullptr || !plan_.gpu_joins_late) return;
    const double seconds = clock_.seconds();
    const auto done = static_cast<double>(crew_.cpu.list.position());
    const double left = static_cast<double>(crew_.cpu.list.chunks()) - done;
    if (seconds < settled_seconds || done == 0 || left == 0) return;
    if (Gpu* const gpu = gpu_source_(seconds * left / done)) {
      prepare(*gpu);
      start_gpu();
    }
  }

  /// Like the blocks, the threads add up among themselves first: if each of them faulted on the
  /// shared histogram's pages, the driver would serve them one by one.
  void publish_cpu_totals() {
    gpu_worker_->poll();
    for (std::size_t cell = 0; cell < job_.counting.cells; ++cell) {
      if (totals_[cell] != 0) support::system_fetch_add(shared_histogram_[cell], totals_[cell]);
    }
    totals_ = shared_histogram_;
  }

  Account finish_gpu() {
    const Poll poll = [this] { throw_if_stopped(job_.options); };
    Account account;
    if (gpu_worker_) {
      account = gpu_worker_->finish(totals_, poll);
    } else {
      gpu_->collect(totals_, poll);
      for (const Account& thread : staged_) {
        account = {account.samples + thread.samples, account.claims + thread.claims};
      }
    }
    gpu_finished_ = true;
    return account;
  }

  /// Cheap, and it turns a lost or doubled chunk into an error in place of a wrong count.
  void check_total() const {
    const std::uint64_t total = std::reduce(totals_, totals_ + job_.counting.cells);
    if (total != job_.samples) {
      throw Error("the workers counted " + std::to_string(total) + " of " +
                  std::to_string(job_.samples) + " samples; this is a fault in cohist or the GPU");
    }
  }

  alignas(64) std::uint64_t cpu_counter_ = 0;
  alignas(64) std::uint64_t gpu_counter_ = 0;
  alignas(64) const Job& job_;
  const Plan& plan_;
  Workshop& workshop_;
  const GpuSource& gpu_source_;
  support::Stopwatch clock_;
  Crew crew_;
  std::vector<Account> counted_;
  std::vector<Account> staged_;
  support::Pages passing_totals_;
  std::uint64_t* totals_ = nullptr;
  std::uint64_t* shared_histogram_ = nullptr;
  std::optional<kernels::cpu::Totals> cpu_totals_;
  Gpu* gpu_ = nullptr;
  std::optional<GpuWorker> gpu_worker_;
  bool gpu_finished_ = false;
};

}  // namespace

std::vector<WorkerReport> run(const Job& job, Workshop& workshop, const GpuSource& gpu_source,
                              std::span<std::uint64_t> slots) {
  if (!job.plan.few) return Run(job, workshop, gpu_source).execute(slots);
  std::vector<WorkerReport> workers{{Processor::cpu, 0, job.samples, 1}};
  kernels::cpu::count_few(job.counting, workshop.instruction_set, job.data, job.samples,
                          job.binning->slot_of_cell, slots.data());
  return workers;
}

}  // namespace cohist::engine
