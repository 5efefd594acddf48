// One run of a caller's own work on the shared worklist.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cohist/worklist.hpp"
#include "support/thread_pool.hpp"
#include "support/worklist/claiming_grid.hpp"

namespace cohist::support {

/// What lasts from run to run.
struct PartitionerResources {
  int device = 0;
  std::unique_ptr<GridDevice> gpu{};
  std::string why_no_gpu{};
  std::optional<ClaimingGrid> grid{};
  ThreadPool pool{};
};

class PartitionedRun {
 public:
  /// Checks the options. The functions and the resources must outlive it.
  PartitionedRun(PartitionerResources& resources, std::uint64_t items,
                 const worklist::ThreadFunction& on_thread, const worklist::LaunchFunction& launch,
                 const worklist::Options& options);

  [[nodiscard]] Report execute();
  [[nodiscard]] Range next(unsigned index);

 private:
  struct alignas(64) Thread {
    Claimer claimer;
    Timekeeper time;
    std::uint64_t in_hand = 0;
    std::uint64_t items = 0;
  };

  void choose_workers(const worklist::Options& options);
  void choose_chunks(const worklist::Options& options);
  void start_gpu();
  void keep_gpu_going();
  void work(unsigned index);
  void report_threads();
  void report_gpu(const GridAccount& account);
  [[nodiscard]] double seconds_at(std::uint64_t time) const;

  Sides sides_;
  PartitionerResources& resources_;
  const worklist::ThreadFunction& on_thread_;
  const worklist::LaunchFunction& launch_;
  bool relaunches_;
  Division division_;
  std::vector<Thread> threads_;
  std::uint64_t began_ = nanoseconds();
  std::uint64_t first_launch_ = 0;
  std::uint64_t last_launch_ = 0;
  Report report_;
};

}  // namespace cohist::support
