// What each side of a run claims from: its list of chunks, the counter behind that, and its leases.
#pragma once

#include <cstdint>
#include <optional>

#include "support/worklist/claimer.hpp"
#include "support/worklist/shared_pages.hpp"

namespace cohist::support {

/// The items that each side has in a static split.
struct Parts {
  Range cpu;
  Range gpu;
};

/// How a run is to be divided.
struct Division {
  std::uint64_t items = 0;
  std::optional<Parts> parts{};
  std::uint64_t chunk_items = 1;
  Policy policy{};
  std::uint64_t cpu_workers = 0;
  std::uint64_t gpu_workers = 0;
  LeaseTerms cpu_terms{};
  LeaseTerms gpu_terms{};
  SharedPages* pages = nullptr;  ///< with a run started, if GPU blocks claim for themselves
};

class Sides {
 public:
  void lay_out(const Division& division);

  Side cpu;
  Side gpu;  ///< with the same list, unless the split is static
  SideState cpu_state;
  SideState gpu_state;  ///< of threads that claim for GPUs; blocks have their own

 private:
  struct Counters {
    ClaimCounter cpu;
    ClaimCounter gpu;
  };

  void share(const Division& division, Counters& counters);

  // For a list that only threads claim from.
  alignas(64) std::uint64_t cpu_counter_ = 0;
  alignas(64) std::uint64_t gpu_counter_ = 0;
  SideProgress cpu_progress_;
  SideProgress gpu_progress_;
};

}  // namespace cohist::support
