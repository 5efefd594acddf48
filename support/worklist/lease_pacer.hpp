// How many chunks one side claims at a time. The same arithmetic runs in a kernel and on the host.
#pragma once

#include <cstdint>

#include "support/portable.hpp"
#include "support/worklist/chunk_list.hpp"

namespace cohist::support {

/// Sizes are in chunks.
struct LeaseTerms {
  std::uint64_t first = 1;      ///< a lease that is claimed before any pace is known
  std::uint64_t lookahead = 1;  ///< what both sides together count in the time of a slow claim
  std::uint64_t least = 1;      ///< less is not worth a claim
  std::uint64_t most = ~std::uint64_t{0};
  std::uint64_t overrun = 0;  ///< what this side counts while the other merges its tables
  bool finishes = false;  ///< this side goes on until the list is empty; the other may stop early
  bool alone = false;     ///< there is no other side
};

/// The chunks that each side has done.
struct Progress {
  std::uint64_t own = 0;
  std::uint64_t other = 0;
};

/// Aims for both sides to finish together, at the paces that they have shown, with few claims.
class LeasePacer {
 public:
  /// The next lease, given the list's `position`. It is empty if the list is, or if the other side
  /// will finish the rest sooner.
  [[nodiscard]] COHIST_PORTABLE Range claim(const ChunkList& list, std::uint64_t position,
                                            const LeaseTerms& terms, Progress done) {
    const std::uint64_t left = list.chunks() - position;
    observe(done);
    const std::uint64_t wanted = lesser(
        terms.alone || left == 0 ? left : size(list.chunks(), left, terms, done), terms.most);
    return wanted == 0 ? Range{} : accept(list.claim(wanted));
  }

  /// Takes note of a lease that was sized in some other way.
  COHIST_PORTABLE Range accept(Range lease) {
    granted_ += lease.size();
    return lease;
  }

  /// The chunks in all leases so far.
  [[nodiscard]] COHIST_PORTABLE std::uint64_t granted() const { return granted_; }

  /// This side's part of some chunks, at its pace. Until that is known, it is a half.
  [[nodiscard]] COHIST_PORTABLE std::uint64_t part_of(std::uint64_t chunks) const {
    return static_cast<std::uint64_t>((share_ > 0 ? share_ : 0.5F) * static_cast<float>(chunks));
  }

 private:
  COHIST_PORTABLE void observe(Progress done) {
    if (granted_ == 0) head_start_ = done.other;
    if (done.own == 0) return;
    const auto own = static_cast<float>(done.own);
    share_ = own / (own + static_cast<float>(done.other - lesser(head_start_, done.other)));
  }

  [[nodiscard]] COHIST_PORTABLE std::uint64_t size(std::uint64_t chunks, std::uint64_t left,
                                                   const LeaseTerms& terms, Progress done) const {
    const std::uint64_t blind = greater(lesser(terms.first, chunks / 4), std::uint64_t{1});
    if (done.own == 0) return blind;
    const std::uint64_t backlog = granted_ - done.own;
    const std::uint64_t due = part_of(chunks - lesser(done.own + done.other, chunks)) +
                              (terms.overrun - lesser(part_of(terms.overrun), terms.overrun));
    const std::uint64_t fair = lesser(due - lesser(backlog, due), left);
    if (fair < terms.least && left > 2 * fair)
      return terms.finishes && backlog == 0 ? terms.least : 0;
    // Near the end, take this side's whole share. Before that take half, and leave the rest for a
    // later and better estimate.
    const std::uint64_t last = left - fair < terms.least ? left : fair;
    const std::uint64_t wanted =
        fair <= terms.overrun + 2 * part_of(terms.lookahead) ? last : fair - fair / 2;
    // A pace that was measured on little work may mislead, as when the other side was slow to
    // start. So a lease is at most three times what this side has done.
    return lesser(wanted, greater(blind, 3 * done.own));
  }

  std::uint64_t granted_ = 0;
  std::uint64_t head_start_ = 0;  // what the other side had done when this one began
  float share_ = 0;               // unknown until this side has done something
};

}  // namespace cohist::support
