// How one worker gets its next items, under any policy. A worker is a CPU thread, a GPU block, or
// the host thread that claims for a whole GPU.
#pragma once

#include <cstdint>

#include "cohist/trace.hpp"
#include "support/all_policies.hpp"
#include "support/worklist/lease_book.hpp"

namespace cohist::support {

class Claimer {
 public:
  Claimer() = default;
  COHIST_PORTABLE explicit Claimer(bool for_gpu) : for_gpu_(for_gpu) {}

  /// Up to `most` items of the worker's last claim, or of a new one by the side's policy, which is
  /// not the adaptive one. None when its work is over.
  [[nodiscard]] COHIST_PORTABLE Range by_policy(const Side& side, std::uint64_t most) {
    if (held_.empty()) {
      const std::uint64_t wanted = AllPolicies::chunks_to_claim(
          side.policy, {side.list, side.workers, for_gpu_, claims_, taken_});
      if (wanted > 0) held_ = claim(side, lesser(wanted, side.list.chunks()));
    }
    const Range piece{held_.begin, held_.begin + lesser(held_.size(), most)};
    held_.begin = piece.end;
    return piece;
  }

  /// The same under any policy on the shared worklist, where the adaptive one takes from its side's
  /// lease.
  [[nodiscard]] COHIST_PORTABLE Range next(const Side& side, LeaseBook& book, std::uint64_t most) {
    if (side.policy != adaptive) return by_policy(side, most);
    const Range items = book.take(side, cursor_, most);
    if (!items.empty()) ++claims_;
    return items;
  }

  /// The adaptive policy for a thread on an ordinary counter: a `parts`-th of what is left, from
  /// `least` to `most` chunks. Large claims seldom touch the counter, and small ones end together.
  [[nodiscard]] Range shrinking(const Side& side, std::uint64_t parts, std::uint64_t least,
                                std::uint64_t most) {
    // Reading the counter would cost a cache miss, so the end of the last claim stands in for it.
    return claim(side, greater(lesser((side.list.chunks() - seen_) / parts, most), least));
  }

  /// The claims that got something.
  [[nodiscard]] COHIST_PORTABLE std::uint64_t claims() const { return claims_; }

  /// What the time of the last call went on.
  [[nodiscard]] COHIST_PORTABLE Activity activity() const {
    return cursor_.napped ? Activity::wait : Activity::claim;
  }

 private:
  COHIST_PORTABLE Range claim(const Side& side, std::uint64_t wanted) {
    const Range chunks = side.list.claim(wanted);
    if (!chunks.empty()) ++claims_;
    taken_ += chunks.size();
    seen_ = chunks.end;
    return side.list.items(chunks);
  }

  Range held_;
  std::uint64_t claims_ = 0;
  std::uint64_t taken_ = 0;
  std::uint64_t seen_ = 0;
  LeaseBook::Cursor cursor_;
  bool for_gpu_ = false;
};

}  // namespace cohist::support
