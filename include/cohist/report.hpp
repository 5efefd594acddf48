// What a fill tells of itself: its time, and what each thread and GPU did.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "cohist/options.hpp"
#include "cohist/trace.hpp"

namespace cohist {

enum class Processor : std::uint8_t { cpu, gpu };

enum class Memory : std::uint8_t { pageable, pinned, device };

/// What one CPU thread or one GPU did.
struct WorkerReport {
  Processor kind = Processor::cpu;
  int index = 0;  ///< the thread's number, or the GPU's CUDA ordinal
  std::uint64_t samples = 0;
  std::uint64_t claims = 0;  ///< how often it got work from the worklist
  std::uint64_t chunks = 0;
  std::uint64_t bytes = 0;
  double busy_seconds = 0;     ///< counting, copying and merging
  double waiting_seconds = 0;  ///< claiming, or waiting for work; for GPU blocks, their mean
  double finish_seconds = 0;   ///< when it had done its part, since the call began
};

/// How one Engine::fill went.
struct Report {
  double seconds = 0;  ///< without gpu_start_seconds
  Worklist worklist = Worklist::host;
  Memory memory = Memory::pageable;  ///< where the input lay
  std::vector<WorkerReport> workers;

  /// For a person: why a requested split ran without the GPU, the CPU or the shared worklist, or
  /// that the automatic split has given up a GPU that failed. Empty otherwise.
  std::string note;

  std::vector<Lane> trace;  ///< empty unless Options::trace is set

  /// The wait for a GPU that this engine had not used before. All other times leave it out.
  double gpu_start_seconds = 0;

  /// The samples that all workers of one kind read. In an output partition each side reads all.
  [[nodiscard]] std::uint64_t samples(Processor kind) const noexcept {
    std::uint64_t sum = 0;
    for (const WorkerReport& worker : workers) sum += worker.kind == kind ? worker.samples : 0;
    return sum;
  }
};

}  // namespace cohist
