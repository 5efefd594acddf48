// The engine's worklist, for work of your own. CPU threads and GPU blocks each loop over next(),
// and every item is handed to exactly one of them. Link cohist::worklist. See docs/worklist.md.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "cohist/error.hpp"
#include "cohist/report.hpp"
#include "support/worklist/block_worker.hpp"

struct CUstream_st;

namespace cohist::support {
class PartitionedRun;
struct PartitionerResources;
}  // namespace cohist::support

namespace cohist::worklist {

/// The items from `begin` up to `end`, with size() and empty().
using Range = support::Range;

/// Name the fields that you set. New ones are added at the end.
struct Options {
  Split split = Split::dynamic();     ///< Split::automatic() is dynamic here
  std::optional<unsigned> threads{};  ///< CPU threads, up to 1024; one for each core unless set
  std::optional<unsigned> blocks{};   ///< up to 65535; one for each multiprocessor unless set
  std::optional<std::uint64_t> chunk_items{};  ///< the unit of a claim
  std::string policy = "adaptive";             ///< as in cohist::Options

  /// On a GPU with a watchdog, a kernel gets no more items after half a second. This allows another
  /// launch, which must add to the results of the last. Without it, such a run is a DeviceError.
  bool relaunches = false;
};

/// One CPU thread's part in a run.
class ThreadWork {
 public:
  /// The thread's next items. When there are none, it is to return.
  [[nodiscard]] Range next();

  /// The thread's number, from 0.
  [[nodiscard]] unsigned index() const { return index_; }

 private:
  friend class support::PartitionedRun;
  ThreadWork(support::PartitionedRun& run, unsigned index) : run_(&run), index_(index) {}

  support::PartitionedRun* run_;
  unsigned index_;
};

/// The GPU's part in a run. A kernel takes it by value.
class BlockWork {
 public:
#ifdef __CUDACC__
  /// The block's next items. All of its threads call this together, and get the same ones. When
  /// there are none, they are to return.
  [[nodiscard]] __device__ Range next() {
    struct Shared {
      support::BlockSetup setup;
      support::BlockWorker worker;
    };
    __shared__ std::uint64_t room[sizeof(Shared) / sizeof(std::uint64_t)];
    __shared__ std::uint64_t begin, end;
    if (over_) return {};
    __syncthreads();  // the whole block is done with the last items
    if (threadIdx.x == 0 && threadIdx.y == 0 && threadIdx.z == 0) {
      auto& [setup, worker] = *reinterpret_cast<Shared*>(room);
      if (!begun_) {
        new (&setup) support::BlockSetup(setup_);
        new (&worker) support::BlockWorker(
            setup, blockIdx.x + gridDim.x * (blockIdx.y + gridDim.y * blockIdx.z));
      }
      const Range items = worker.next(setup);
      if (items.empty()) worker.finish(setup, gridDim.x * gridDim.y * gridDim.z);
      begin = items.begin;
      end = items.end;
    }
    __syncthreads();
    begun_ = true;
    over_ = begin == end;
    return {begin, end};
  }
#endif

 private:
  friend class support::PartitionedRun;
  explicit BlockWork(const support::BlockSetup& setup) : setup_(setup) {}

  // Only kernels read these.
  [[maybe_unused]] support::BlockSetup setup_;
  [[maybe_unused]] bool begun_ = false;
  [[maybe_unused]] bool over_ = false;
};

/// What to launch the kernel with: `kernel<<<launch.blocks, 256, 0, launch.stream>>>(launch.work)`.
struct Launch {
  BlockWork work;
  unsigned blocks;
  CUstream_st* stream;
  bool resumes;  ///< this is not the first launch of the run: see Options::relaunches
};

using ThreadFunction = std::function<void(ThreadWork&)>;
using LaunchFunction = std::function<void(const Launch&)>;

/// Keeps its threads and its GPU between runs. It makes one run at a time.
class Partitioner {
 public:
  /// Starts that CUDA device, if it is there and can share a worklist.
  explicit Partitioner(int device = 0);
  ~Partitioner();
  Partitioner(const Partitioner&) = delete;
  Partitioner& operator=(const Partitioner&) = delete;

  [[nodiscard]] bool has_gpu() const;

  /// Shares out the items from 0 up to `items`. Calls `on_thread` once on each CPU thread and
  /// `launch` once, and returns when both sides have finished. Either may be empty, which leaves
  /// that side out. Without a GPU, a dynamic split runs on the CPU and says so in Report::note.
  ///
  /// If one of them throws, the others get no more items, and the exception is thrown again here.
  Report run(std::uint64_t items, const ThreadFunction& on_thread, const LaunchFunction& launch,
             const Options& options = {});

 private:
  std::unique_ptr<support::PartitionerResources> resources_;
};

}  // namespace cohist::worklist
