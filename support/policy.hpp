// A policy is a rule for the size of a claim. Each file in policies/ holds one, and the build finds
// them. Only the adaptive policy is built in, because its workers claim together: see LeaseBook.
#pragma once

#include <cstdint>

#include "support/portable.hpp"
#include "support/worklist/chunk_list.hpp"

namespace cohist::support {

/// What a worker knows when it is about to claim. Amounts are in chunks.
struct Turn {
  const ChunkList& list;
  std::uint64_t workers;  ///< all who claim from this list: threads, and blocks or whole GPUs
  bool for_gpu;
  std::uint64_t claims;  ///< by this worker so far
  std::uint64_t taken;

  [[nodiscard]] COHIST_PORTABLE std::uint64_t total() const { return list.chunks(); }

  /// Reads the counter.
  [[nodiscard]] COHIST_PORTABLE std::uint64_t left() const { return total() - list.position(); }
};

/// A place in the list of policies, or `adaptive`.
using PolicyId = int;
inline constexpr PolicyId adaptive = -1;

template <class... Policies>
struct PolicyList {
  [[nodiscard]] COHIST_PORTABLE static std::uint64_t chunks_to_claim(PolicyId id,
                                                                     const Turn& turn) {
    std::uint64_t chunks = 0;
    ((chunks = id-- == 0 ? Policies::chunks_to_claim(turn) : chunks), ...);
    return chunks;
  }
};

}  // namespace cohist::support
