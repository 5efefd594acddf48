#pragma once

#include "support/policy.hpp"

namespace cohist::support::policies {

/// Profile, then split, in the manner of Qilin (Luk, Hong and Kim, 2009) and Concord (Kaleem and
/// others, 2014): all workers time themselves on a prefix, and each then claims the rest of its
/// share at once. Qilin keeps its timings from earlier runs. Ours come from this one.
struct Profile {
  float prefix = 0.05F;  ///< the part of the list that is timed

  void parameters(auto&& parameter) { parameter("prefix", prefix, 0, 1); }

  [[nodiscard]] COHIST_PORTABLE std::uint64_t chunks_to_claim(const TimedTurn& turn) {
    if (!turn.measured()) {
      return fraction_of(turn.total(), prefix / static_cast<float>(turn.workers));
    }
    const std::uint64_t due = fraction_of(turn.total(), turn.share());
    if (!has_split_ && due > turn.taken) {
      has_split_ = true;
      return due - turn.taken;
    }
    // Workers read the rates at different moments, so their shares may leave something over.
    has_split_ = true;
    return fraction_of(turn.left(), turn.share());
  }

 private:
  bool has_split_ = false;
};

}  // namespace cohist::support::policies
