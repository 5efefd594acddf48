#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "kernels/cpu/instruction_set.hpp"
#include "kernels/record_layout.hpp"
#include "support/worklist/chunk_list.hpp"

namespace cohist::kernels::cpu {

/// The keys of some neighbouring rows, turned so that each row has a lane of a vector. A stack of
/// frames lies so already. A *tile* has one vector for each place in the rows, and one sorting
/// network then sorts all its rows at once. A masked value gets a key that sorts last.
class Panel {
 public:
  static constexpr std::size_t vector_bytes = 64;
  static constexpr std::size_t most_rows = 512;

  /// Each of the layout's segments is a row.
  void start(const RecordLayout& layout, InstructionSet set);

  /// Whether neighbouring rows are closer in memory than the values of one.
  [[nodiscard]] static bool rows_interleave(const RecordLayout& layout);

  /// Whole tiles, as many as stay in the cache.
  [[nodiscard]] std::size_t capacity() const { return capacity_; }

  void read(support::Range rows);
  void sort();

  /// The row's further keys follow one vector apart.
  template <class Bits>
  [[nodiscard]] const Bits* keys_of(std::size_t row) const {
    constexpr std::size_t lanes = vector_bytes / sizeof(Bits);
    return reinterpret_cast<const Bits*>(&keys_[row / lanes * length_]) + row % lanes;
  }

  // For each row.
  std::array<std::uint16_t, most_rows> masked{};
  std::array<std::uint16_t, most_rows> nans{};

 private:
  struct alignas(vector_bytes) Vector {
    std::array<std::byte, vector_bytes> bytes;
  };
  using Comparator = std::array<std::uint16_t, 2>;

  /// In the tiles of `lanes` rows.
  template <class Bits, std::size_t lanes>
  void copy(const Operand& operand, support::Range rows, void* to);
  void add_merge(std::size_t first, std::size_t size);

  const RecordLayout* layout_ = nullptr;
  InstructionSet set_ = InstructionSet::portable;
  std::size_t length_ = 0;
  std::size_t capacity_ = 0;
  std::size_t tiles_ = 0;
  std::vector<Vector> keys_;
  std::vector<std::uint8_t> mask_;
  std::vector<std::uint8_t> counted_;
  std::vector<Comparator> network_;  // for length_, or empty
  std::array<std::int64_t, most_rows> offsets_{};
};

}  // namespace cohist::kernels::cpu
