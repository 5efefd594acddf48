// What each side of a run claims from: its list of chunks, and the counters behind that.
#pragma once

#include <cstdint>
#include <optional>

#include "support/worklist/side.hpp"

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
  Terms cpu_terms{};
  Terms gpu_terms{};

  /// Whether both sides claim from one list.
  [[nodiscard]] bool is_contested() const { return !parts && cpu_workers > 0 && gpu_workers > 0; }
  [[nodiscard]] Parts lists() const { return parts.value_or(Parts{{0, items}, {0, items}}); }
};

/// What the two sides tell each other with plain stores. All zero bytes is fresh.
struct Notices {
  alignas(128) std::uint64_t verdict = 0;
  SideProgress cpu;
  SideProgress gpu;
};

/// Where the words that workers share lie. The counters may hold anything, and the rest is fresh.
struct WorklistMemory {
  std::uint64_t* front = nullptr;
  std::uint64_t* back = nullptr;
  std::uint64_t* single = nullptr;  ///< Chai's one counter for both sides
  Notices* notices = nullptr;
  SideState* gpu_state = nullptr;
  End gpu_end = End::back;
  std::uint64_t gpu_patience = usual_patience;
};

class Sides {
 public:
  /// For a run in which only threads claim, for themselves or for a GPU.
  void lay_out(const Division& division);

  /// For one in which GPU blocks claim too, with the memory of their ClaimingGrid.
  void lay_out(const Division& division, const WorklistMemory& memory);

  Side cpu;
  Side gpu;

 private:
  alignas(64) std::uint64_t front_ = 0;
  alignas(64) std::uint64_t back_ = 0;
  alignas(64) PaceMeter cpu_meter_;
  alignas(64) SideState gpu_state_;
  Notices notices_;
};

}  // namespace cohist::support
