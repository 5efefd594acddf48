#pragma once

#include <memory>

#include "kernels/cpu/counter.hpp"
#include "kernels/cpu/record_counter.hpp"
#include "src/engine/job.hpp"

namespace cohist::engine {

/// Counts a job's samples or records for one thread. Reused from run to run.
class ThreadCounter {
 public:
  void start(const Job& job, const kernels::cpu::CounterSetup& setup, unsigned thread) {
    job_ = &job;
    if (job.record_layout == nullptr) return samples_.start(setup, thread);
    if (!records_) records_ = std::make_unique<kernels::cpu::RecordCounter>();
    records_->start(*job.record_layout, setup, thread, job.plan.cpu_workers);
  }

  /// `piece` is part of `claimed`.
  void count(support::Range piece, support::Range claimed) {
    if (job_->record_layout != nullptr) return records_->count(piece, claimed);
    samples_.count(job_->at(piece.begin), piece.size());
  }

  void finish() { job_->record_layout != nullptr ? records_->finish() : samples_.finish(); }

 private:
  const Job* job_ = nullptr;
  std::unique_ptr<kernels::cpu::RecordCounter> records_;
  kernels::cpu::Counter samples_;
};

}  // namespace cohist::engine
