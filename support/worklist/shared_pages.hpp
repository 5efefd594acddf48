// The managed pages of a worklist that CPU threads and GPU blocks share.
//
// A side takes a page from the other with a page fault, which costs a CPU thread about 25 us and
// the GPU about 80. The driver adds a penalty of 500 us to a page that keeps changing hands. So in
// a run each page changes hands once, and the next run uses other pages:
//
//   | bank 0, 1 MiB |            the owner's own            | bank 1, 1 MiB |
//
// Runs take their pages from one bank. Meanwhile the GPU arms the other: it zeroes the pages and
// takes them, all in one batch of faults. Blocks then never wait for a fault, and the CPU pays for
// one where it adds.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "support/worklist/side.hpp"
#include "support/worklist/staging_ring.hpp"

namespace cohist::support {

/// What the two sides tell each other, in pinned memory.
struct ControlBlock {
  SideProgress cpu_progress;
  SideProgress gpu_progress;
  CounterLocation location;
  StagingRing::Headers staging;
};

struct SharedMemory {
  std::span<std::uint64_t> managed;  ///< at least 4 MiB, which stay on the host
  ControlBlock* control = nullptr;
};

/// What a shared worklist needs of a GPU.
class SharingGpu {
 public:
  virtual ~SharingGpu() = default;

  /// Allocates the memory, which lasts as long as this does. Call it once.
  [[nodiscard]] virtual SharedMemory shared_memory() = 0;

  /// Starts to zero managed pages and take them for the GPU, beside any run.
  virtual void arm_pages(std::uint64_t* pages, std::uint32_t page_count) = 0;
  virtual void wait_for_arming() = 0;
};

class SharedPages {
 public:
  /// The page after the first bank has the stationary counter.
  static constexpr std::uint32_t bank_pages = CounterLocation::max_pages - 1;

  explicit SharedPages(SharingGpu& gpu) : gpu_(gpu), memory_(gpu.shared_memory()) {}

  [[nodiscard]] ControlBlock& control() const { return *memory_.control; }

  /// What lies between the banks.
  [[nodiscard]] std::span<std::uint64_t> owners_words() const;

  /// Chooses the pages of a run's counter. Returns a few `more_pages`, which are armed too.
  std::uint64_t* start_run(std::size_t more_pages = 0);

  /// For one side of a list that both claim from.
  [[nodiscard]] ClaimCounter moving_counter(bool for_gpu) const {
    return {counter_, control().location, for_gpu};
  }

  /// For a list that only blocks claim from.
  [[nodiscard]] ClaimCounter gpu_counter() const { return *counter_; }

  /// Zeroes and gives a counter that is on the same page in every run, as in Chai's HSTI.
  [[nodiscard]] ClaimCounter stationary_counter() const {
    return bank(0)[bank_pages * page_words] = 0;
  }

 private:
  [[nodiscard]] std::uint64_t* bank(unsigned index) const;
  void turn_to_other_bank();

  SharingGpu& gpu_;
  SharedMemory memory_;
  unsigned bank_ = 0;
  bool other_bank_is_armed_ = false;  // or is being armed
  std::uint64_t* counter_ = nullptr;  // the first page of the current run's
};

}  // namespace cohist::support
