// How a block reads records: a tile at a time, with four neighbours in each load where it can.
#pragma once

#include <cstdint>

#include "kernels/gpu/kernel_arguments.hpp"
#include "kernels/keys.hpp"

namespace cohist::kernels::gpu {

inline constexpr unsigned group_records = 4;
inline constexpr unsigned thread_groups = 2;
inline constexpr unsigned thread_records = group_records * thread_groups;

// These two are not inlined, since each stage would get many copies of them.

__device__ __noinline__ inline std::int64_t offset_of(const Recipe& recipe, std::uint64_t record,
                                                      const Strides& strides) {
  return recipe.shape.offset_of(record, strides);
}

template <class Bits>
__device__ __noinline__ Bits load_unaligned(std::uintptr_t address) {
  return load<Bits>(reinterpret_cast<const std::byte*>(address), 0);
}

/// The first records of a range, and the `thread_records` of them that this thread takes.
class Tile {
 public:
  __device__ static std::uint64_t size() { return thread_records * blockDim.x; }

  __device__ Tile(const RecordSource& source, support::Range records) : source_(source) {
    // A warp's loads begin on a cache line, or in a tiny block, are at least aligned.
    const std::uint64_t alignment = size() >= 128 ? 128 : group_records;
    const std::uint64_t origin = source.slot != nullptr ? source.first : 0;
    first_ = records.begin - ((records.begin - origin) & (alignment - 1));
    begin_ = static_cast<std::uint32_t>(records.begin - first_);
    end_ = static_cast<std::uint32_t>(support::lesser(records.end - first_, size()));
  }

  [[nodiscard]] __device__ std::uint64_t end() const { return first_ + end_; }

  /// One that is outside the range is replaced by the nearest inside.
  [[nodiscard]] __device__ std::uint64_t record(unsigned index) const {
    return first_ + min(max(position(index), begin_), end_ - 1);
  }

  /// A bit for each of the thread's records that is in the range, and that no mask takes out.
  [[nodiscard]] __device__ unsigned unmasked() const {
    unsigned counted = 0;
#pragma unroll
    for (unsigned index = 0; index < thread_records; ++index) {
      counted |= position(index) >= begin_ && position(index) < end_ ? 1U << index : 0;
    }
    const Recipe& recipe = *source_.recipe;
    for (unsigned mask = 0; mask < recipe.mask_count; ++mask) {
      std::uint8_t bytes[thread_records];
      read(recipe.mask(mask), bytes);
      const bool keeps = recipe.mask_keeps[mask];
#pragma unroll
      for (unsigned index = 0; index < thread_records; ++index) {
        if ((bytes[index] != 0) != keeps) counted &= ~(1U << index);
      }
    }
    return counted;
  }

  /// In native byte order.
  template <class Bits>
  __device__ void read(const Operand& operand, Bits (&elements)[thread_records]) const {
    const bool staged = source_.slot != nullptr;
    const Whereabouts place{staged ? reinterpret_cast<std::uintptr_t>(source_.slot) +
                                         operand.slot_offset - source_.first * sizeof(Bits)
                                   : reinterpret_cast<std::uintptr_t>(operand.data),
                            staged || operand.dense, staged || operand.aligned};
#pragma unroll
    for (unsigned index = 0; index < thread_records; index += group_records) {
      read_group(operand, place, index, elements + index);
    }
    if (!operand.swap_bytes) return;
#pragma unroll
    for (Bits& bits : elements) bits = byte_swapped(bits);
  }

 private:
  struct Whereabouts {
    std::uintptr_t record_0;
    bool dense;
    bool aligned;
  };

  template <class Bits>
  struct alignas(support::lesser<std::size_t>(group_records * sizeof(Bits), 16)) Group {
    Bits elements[group_records];
  };

  [[nodiscard]] __device__ static std::uint32_t position(unsigned index) {
    return (index / group_records * blockDim.x + threadIdx.x) * group_records +
           index % group_records;
  }

  template <class Bits>
  __device__ void read_group(const Operand& operand, const Whereabouts& place, unsigned first_index,
                             Bits* elements) const {
    const std::uint32_t start = position(first_index);
    const std::uintptr_t address = place.record_0 + (first_ + start) * sizeof(Bits);
    Group<Bits> group{};
    if (place.dense && address % alignof(Group<Bits>) == 0 && start >= begin_ &&
        start + group_records <= end_) {
      group = *reinterpret_cast<const Group<Bits>*>(address);
    } else if (start < end_) {
      group = gather<Bits>(operand, place, first_index);
    }
#pragma unroll
    for (unsigned index = 0; index < group_records; ++index)
      elements[index] = group.elements[index];
  }

  template <class Bits>
  [[nodiscard]] __device__ Group<Bits> gather(const Operand& operand, const Whereabouts& place,
                                              unsigned first_index) const {
    std::uintptr_t addresses[group_records];
#pragma unroll
    for (unsigned index = 0; index < group_records; ++index) {
      const std::uint64_t number = record(first_index + index);
      addresses[index] =
          place.record_0 + (place.dense ? number * sizeof(Bits)
                                        : offset_of(*source_.recipe, number, operand.strides));
    }
    Group<Bits> group;
#pragma unroll
    for (unsigned index = 0; index < group_records; ++index) {
      group.elements[index] = sizeof(Bits) == 1 || place.aligned
                                  ? *reinterpret_cast<const Bits*>(addresses[index])
                                  : load_unaligned<Bits>(addresses[index]);
    }
    return group;
  }

  const RecordSource& source_;
  std::uint64_t first_;
  std::uint32_t begin_;  // of the range, counted from first_
  std::uint32_t end_;
};

}  // namespace cohist::kernels::gpu
