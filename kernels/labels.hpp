// Hash tables of labels, the same on the CPU and the GPU. Both have a power of two of entries, and
// probe linearly.
#pragma once

#include <atomic>
#include <cstdint>

#include "kernels/binners.hpp"

namespace cohist::kernels {

/// Two rounds, since one leaves labels with a common step in clusters.
COHIST_PORTABLE Cell first_entry(std::uint64_t label, Cell entries) {
  const std::uint64_t mixed = label * 0x9e3779b97f4a7c15;
  return static_cast<Cell>((mixed ^ mixed >> 32) * 0xd6e8feb86659fd93 >> 32) & (entries - 1);
}

/// From a label's bits to its slot. Some entry is always empty, and any other label gets its 0.
struct LabelTable {
  struct alignas(16) Entry {
    std::uint64_t label;
    Cell slot;
  };

  [[nodiscard]] COHIST_PORTABLE Cell slot_of(std::uint64_t label) const {
    for (Cell index = first_entry(label, size);; index = (index + 1) & (size - 1)) {
      const Entry entry = entries[index];
      if (entry.label == label || entry.slot == 0) return entry.slot;
    }
  }

  const Entry* entries = nullptr;
  Cell size = 0;
};

/// The keys that occur, in totals that all workers of one side add to at once. An empty entry is 0,
/// so the entries are followed by a word that tells of that key, and by one that counts all keys.
struct KeySet {
  [[nodiscard]] COHIST_PORTABLE Cell words() const { return size + 2; }

  /// It then takes no more keys.
  [[nodiscard]] COHIST_PORTABLE bool is_full(std::uint64_t* totals) const {
    return read(totals[size + 1]) > size / 2;
  }

  /// Returns whether the key is new, and the caller then counts it.
  [[nodiscard]] COHIST_PORTABLE bool insert(std::uint64_t* totals, std::uint64_t key) const {
    if (key == 0) return read(totals[size]) == 0 && replace_zero(totals[size], 1) == 0;
    Cell index = first_entry(key, size);
    for (Cell probes = 0; probes < size; ++probes, index = (index + 1) & (size - 1)) {
      std::uint64_t found = read(totals[index]);
      if (found == 0) found = replace_zero(totals[index], key);
      if (found == 0 || found == key) return found == 0;
      if (probes % 64 == 63 && is_full(totals)) break;
    }
    return true;
  }

  [[nodiscard]] COHIST_PORTABLE static std::uint64_t read(std::uint64_t& word) {
#ifdef __CUDA_ARCH__
    return __ldcg(&word);
#else
    return std::atomic_ref(word).load(std::memory_order_relaxed);
#endif
  }

  Cell size = 0;

 private:
  /// Returns the old value.
  COHIST_PORTABLE static std::uint64_t replace_zero(std::uint64_t& word, std::uint64_t key) {
#ifdef __CUDA_ARCH__
    return atomicCAS(reinterpret_cast<unsigned long long*>(&word), 0, key);
#else
    std::uint64_t found = 0;
    std::atomic_ref(word).compare_exchange_strong(found, key, std::memory_order_relaxed);
    return found;
#endif
  }
};

}  // namespace cohist::kernels
