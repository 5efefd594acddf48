// The counter of a worklist: how many chunks have been claimed.
//
// Over PCIe only one side at a time may make atomic additions to a managed page, and the other side
// takes the page with a page fault. A page that changes hands three times in quick succession
// makes the driver put one side to sleep for 500 us. So a counter that both sides use moves. It
// lies on a page that the GPU holds, where blocks add without a fault. A CPU thread that adds takes
// the page, retires it, and carries the count over to the next page that the GPU holds.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "support/portable.hpp"

namespace cohist::support {

inline constexpr std::size_t page_words = 4096 / sizeof(std::uint64_t);

/// Where a moving counter is. It lies in pinned memory, and only CPU threads write to it.
struct CounterLocation {
  static constexpr std::uint32_t max_pages = 256;

  /// Puts the counter on its first page.
  void start(std::uint32_t page_count) {
    head = 0;
    counts_before[0] = 0;
    pages = page_count;
  }

  [[nodiscard]] std::uint64_t pages_used() const { return head / 2 + 1; }

  alignas(128) std::uint64_t head = 0;  ///< twice the current page, plus 1 while threads take it
  std::array<std::uint64_t, max_pages> counts_before{};  ///< claimed on earlier pages
  std::uint32_t pages = 1;                               ///< the counter stays on the last one
  alignas(128) SideAtomic lock;
  SideAtomic queued;  ///< threads that hold the lock or wait for it
};

/// A view that each worker copies.
class ClaimCounter {
 public:
  /// What a worker reads if it has waited in vain for the counter to move: past any list's end.
  static constexpr std::uint64_t unreachable = std::uint64_t{1} << 63;

  ClaimCounter() = default;

  /// A counter that stays in one word.
  ClaimCounter(std::uint64_t& word) : pages_(&word) {}  // NOLINT(*-explicit-*)

  /// A counter that moves over the first words of `pages`, which are zero.
  ClaimCounter(std::uint64_t* pages, CounterLocation& location, bool for_gpu)
      : pages_(pages), location_(&location), for_gpu_(for_gpu) {}

  /// Reading takes no page from the other side.
  [[nodiscard]] COHIST_PORTABLE std::uint64_t load() const {
    return location_ == nullptr ? system_load(*pages_) : add_on_current_page(0);
  }

  /// Returns the count before the addition. A count of `end` or more need not be exact.
  [[nodiscard]] COHIST_PORTABLE std::uint64_t fetch_add(std::uint64_t amount,
                                                        [[maybe_unused]] std::uint64_t end) const {
    if (location_ == nullptr) return system_fetch_add(*pages_, amount);
#ifndef __CUDA_ARCH__
    if (!for_gpu_) return load() >= end ? end : add_and_move(amount);
#endif
    return add_on_current_page(amount);
  }

 private:
  // Added to a page's word. An addition that finds it there does not count, and is made again.
  static constexpr std::uint64_t retired = std::uint64_t{1} << 63;

  [[nodiscard]] COHIST_PORTABLE std::uint64_t add_on_current_page(std::uint64_t amount) const {
    COHIST_NO_UNROLL
    for (std::uint64_t naps = 0; naps < usual_patience; ++naps, nap()) {
      const std::uint64_t head = system_acquire(location_->head);
      if (amount > 0 && head % 2 != 0) continue;  // adding now would only take the page back
      const std::uint64_t before = system_load(location_->counts_before[head / 2]);
      std::uint64_t& word = pages_[head / 2 * page_words];
      const std::uint64_t count = amount > 0 ? system_fetch_add(word, amount) : system_load(word);
      if (count < retired) return before + count;
    }
    return unreachable;
  }

  /// Threads that queue up during one page fault all add before the last of them moves on.
  [[nodiscard]] std::uint64_t add_and_move(std::uint64_t amount) const {
    location_->queued.fetch_add(1);
    while (location_->lock.exchange(1) != 0) nap();
    const std::uint64_t page = system_load(location_->head) / 2;
    const std::uint64_t before = system_load(location_->counts_before[page]);
    const bool can_move = page + 1 < location_->pages;
    if (can_move) system_release(location_->head, 2 * page + 1);
    std::uint64_t& word = pages_[page * page_words];
    const std::uint64_t count = system_fetch_add(word, amount);
    if (location_->queued.fetch_add(~std::uint64_t{0}) == 1 && can_move) {
      system_store(location_->counts_before[page + 1], before + system_fetch_add(word, retired));
      system_release(location_->head, 2 * (page + 1));
    }
    location_->lock.store(0);
    return before + count;
  }

  std::uint64_t* pages_ = nullptr;
  CounterLocation* location_ = nullptr;
  bool for_gpu_ = false;
};

}  // namespace cohist::support
