// One side of the shared worklist. A claim from the managed counter takes tens of microseconds: a
// page fault for a CPU thread, and several trips across the link for a block. So one worker claims
// a lease of many chunks ahead of need, while the others go on sharing out the last one by ticket.
// GPU blocks keep one book, and CPU threads another.
#pragma once

#include <array>
#include <cstdint>

#include "support/worklist/side.hpp"

namespace cohist::support {

/// The leases of one side. A worker draws a ticket, and ticket t stands for the t-th chunk in those
/// leases. A book of all zero bytes is fresh.
class LeaseBook {
 public:
  /// A worker's own place in the book.
  struct Cursor {
    std::uint32_t lease = 0;
    bool napped = false;  ///< the last take() had to wait for another worker's claim
  };

  /// The items of the caller's next chunk, or none when the side's work is over. A chunk of more
  /// than `most` items, which is the same for all of a side, is shared out in pieces.
  [[nodiscard]] COHIST_PORTABLE Range take(const Side& side, Cursor& cursor,
                                           std::uint64_t most = ~std::uint64_t{0}) {
    const std::uint64_t chunk_items = side.list.chunk_items();
    const std::uint64_t draw = next_draw_.fetch_add(1);
    if (chunk_items <= most) return redeem(side, cursor, draw);
    const std::uint64_t pieces = divide_up(chunk_items, most);
    const Range chunk = redeem(side, cursor, draw / pieces);
    const std::uint64_t begin = lesser(chunk.begin + draw % pieces * most, chunk.end);
    return {begin, lesser(begin + most, chunk.end)};
  }

  /// For a worker that is out of patience. The others stop too.
  COHIST_PORTABLE void give_up() {
    stalled.store(1);
    cancelled.store(1);
  }

  /// Makes the book fresh again, once the workers have finished.
  COHIST_PORTABLE void reset() {
    cancelled.store(0);  // the host may be setting it
    stalled = granted_ = renew_at_ = closed_ = next_draw_ = {};
    pacer_ = {};
    lease_count_ = 0;
  }

  /// Read once the workers have finished.
  [[nodiscard]] COHIST_PORTABLE std::uint32_t leases() const { return lease_count_; }

  SideAtomic cancelled;  ///< set to stop the workers
  SideAtomic stalled;    ///< set by a worker that gave up waiting: the counts are incomplete

 private:
  struct Lease {
    std::uint64_t end_ticket = 0;
    std::uint64_t end_chunk = 0;
  };

  // Leases grow and shrink geometrically around a largest size, so a run needs a few dozen.
  static constexpr std::uint32_t max_leases = 128;
  static constexpr std::uint64_t tickets_per_report = 2;

  [[nodiscard]] COHIST_PORTABLE Range redeem(const Side& side, Cursor& cursor,
                                             std::uint64_t ticket) {
    COHIST_NO_UNROLL
    for (std::uint64_t naps = 0; naps < side.patience; ++naps) {
      cursor.napped = naps > 0;
      if (cancelled.load() != 0) return {};
      // Read before `granted_`, so that a closed book is seen with its last lease.
      const bool closed = closed_.load() != 0;
      if (!closed && ticket >= renew_at_.load() && renewing_.exchange(1) == 0) {
        renew(side, ticket);
        renewing_.store(0);
      }
      if (ticket < granted_.load()) {
        if (ticket % tickets_per_report == 0) system_store(side.own->chunks_begun, ticket);
        return side.list.items(chunk_of(ticket, cursor.lease));
      }
      if (closed) return {};
      nap();
    }
    give_up();
    return {};
  }

  COHIST_PORTABLE void renew(const Side& side, std::uint64_t ticket) {
    if (closed_.load() != 0 || ticket < renew_at_.load()) return;  // another worker just did it
    const std::uint64_t before = pacer_.granted();
    const Range lease = next_lease(side, lesser(ticket, before));
    if (lease.empty()) {
      // Look once more when the backlog has run out, in case the other side has slowed down.
      renew_at_.store(before);
      if (ticket >= before) closed_.store(1);
      return;
    }
    leases_[lease_count_++] = {pacer_.granted(), lease.end};
    const std::uint64_t lookahead = pacer_.part_of(side.terms.lookahead);
    const std::uint64_t backlog = before - lesser(ticket, before);
    renew_at_.store(pacer_.granted() - lesser(lookahead, backlog + lease.size() / 2));
    granted_.store(pacer_.granted());
    if (lease.end == side.list.chunks() || lease_count_ == max_leases) closed_.store(1);
  }

  [[nodiscard]] COHIST_PORTABLE Range next_lease(const Side& side, std::uint64_t chunks_begun) {
    if (lease_count_ == 0 && !side.first_lease.empty()) return pacer_.accept(side.first_lease);
    const bool is_last_chance = side.terms.finishes && lease_count_ == max_leases - 1;
    if (is_last_chance) return pacer_.accept(side.list.claim(side.list.chunks()));
    const std::uint64_t others = system_load(side.other->chunks_begun);
    return pacer_.claim(side.list, side.list.position(), side.terms, {chunks_begun, others});
  }

  [[nodiscard]] COHIST_PORTABLE Range chunk_of(std::uint64_t ticket, std::uint32_t& cursor) const {
    COHIST_NO_UNROLL
    while (leases_[cursor].end_ticket <= ticket) ++cursor;
    const std::uint64_t chunk = leases_[cursor].end_chunk - (leases_[cursor].end_ticket - ticket);
    return {chunk, chunk + 1};
  }

  SideAtomic granted_;   // tickets below this have a chunk
  SideAtomic renew_at_;  // a worker with this ticket or a later one claims the next lease
  SideAtomic closed_;    // no further lease will come
  SideAtomic renewing_;  // a lock, which guards the leases
  LeasePacer pacer_;
  std::uint32_t lease_count_ = 0;
  std::array<Lease, max_leases> leases_{};
  SideAtomic next_draw_;  // far from the words above, which are mostly read
};

}  // namespace cohist::support
