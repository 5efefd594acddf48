// How a block reads records: a tile at a time, with four neighbours in each load where it can.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/gpu/kernel_arguments.hpp"
#include "kernels/keys.hpp"

namespace cohist::kernels::gpu {

inline constexpr unsigned group_records = 4;
inline constexpr unsigned thread_groups = 2;
inline constexpr unsigned thread_records = group_records * thread_groups;

/// Every stage of every tile looks at it, so the block has a copy in shared memory.
__device__ inline Recipe& recipe() {
  __shared__ std::uint64_t room[sizeof(Recipe) / sizeof(std::uint64_t)];
  return *reinterpret_cast<Recipe*>(room);
}

__device__ inline void fetch_recipe(const RecordSource& source) {
  const auto* const words = reinterpret_cast<const std::uint64_t*>(source.recipe);
  const auto* const end = reinterpret_cast<const std::uint64_t*>(&source.recipe->weights() + 1);
  for (unsigned word = threadIdx.x; word < end - words; word += blockDim.x) {
    reinterpret_cast<std::uint64_t*>(&recipe())[word] = words[word];
  }
  __syncthreads();
}

template <class Bits>
struct alignas(support::lesser<std::size_t>(group_records * sizeof(Bits), 16)) Group {
  Bits elements[group_records];
};

/// The first records of a range, and the `thread_records` of them that this thread takes.
class Tile {
 public:
  __device__ static std::uint64_t size() { return thread_records * blockDim.x; }

  __device__ Tile(const RecordSource& source, support::Range records) : source_(source) {
    // A warp's loads begin on a cache line, or in a tiny block, are at least aligned.
    const std::uint64_t alignment = size() >= 128 ? 128 : group_records;
    const std::uint64_t origin = source.slot != nullptr ? source.first : 0;
    const std::uint64_t first = records.begin - ((records.begin - origin) & (alignment - 1));
    span_ = {first, static_cast<std::uint32_t>(records.begin - first),
             static_cast<std::uint32_t>(support::lesser(records.end - first, size()))};
  }

  [[nodiscard]] __device__ std::uint64_t end() const { return span_.first + span_.end; }

  /// A bit for each of the thread's records that is in the range, and that no mask takes out.
  [[nodiscard]] __device__ unsigned unmasked() const {
    unsigned counted = is_whole() ? (1U << thread_records) - 1 : in_range(span_);
    for (unsigned mask = 0; mask < recipe().mask_count; ++mask) {
      std::uint8_t bytes[thread_records];
      read(recipe().mask(mask), bytes);
      const bool keeps = recipe().mask_keeps[mask];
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
    const std::uintptr_t record_0 = staged ? reinterpret_cast<std::uintptr_t>(source_.slot) +
                                                 operand.slot_offset - source_.first * sizeof(Bits)
                                           : reinterpret_cast<std::uintptr_t>(operand.data);
    const std::uintptr_t start = record_0 + span_.first * sizeof(Bits);
    if ((staged || operand.dense) && start % alignof(Group<Bits>) == 0 && is_whole()) {
      const auto* const groups = reinterpret_cast<const Group<Bits>*>(start) + threadIdx.x;
      by_groups(elements, [&](unsigned group) { return groups[group * blockDim.x]; });
    } else {
      by_groups(elements, [&](unsigned group) {
        return gather<Bits>(span_, group, operand, record_0, staged);
      });
    }
    if (!operand.swap_bytes) return;
#pragma unroll
    for (Bits& bits : elements) bits = byte_swapped(bits);
  }

  /// The first cell of each record's row.
  __device__ void find_rows(Cell (&rows)[thread_records]) const {
    by_groups(rows, [&](unsigned group) { return rows_of(span_, group); });
  }

 private:
  struct Span {
    /// One that is outside the range is replaced by the nearest inside.
    [[nodiscard]] __device__ std::uint64_t record(unsigned group, unsigned index) const {
      return first + min(max(position(group, index), begin), end - 1);
    }

    std::uint64_t first;
    std::uint32_t begin;  // of the range, counted from `first`
    std::uint32_t end;
  };

  [[nodiscard]] __device__ static std::uint32_t position(unsigned group, unsigned index) {
    return (group * blockDim.x + threadIdx.x) * group_records + index;
  }

  /// Whether all of this thread's records are in the range.
  [[nodiscard]] __device__ bool is_whole() const {
    return position(0, 0) >= span_.begin && position(thread_groups - 1, group_records) <= span_.end;
  }

  template <class T, class Get>
  __device__ static void by_groups(T (&elements)[thread_records], const Get& get) {
#pragma unroll
    for (unsigned group = 0; group < thread_groups; ++group) {
      const Group<T> got = get(group);
#pragma unroll
      for (unsigned index = 0; index < group_records; ++index) {
        elements[group * group_records + index] = got.elements[index];
      }
    }
  }

  // These three are not inlined: their 64-bit arithmetic would be hoisted into the path of dense
  // tiles, and spill its registers.

  [[nodiscard]] __device__ __noinline__ static unsigned in_range(Span span) {
    unsigned bits = 0;
    for (unsigned index = 0; index < thread_records; ++index) {
      const std::uint32_t own = position(index / group_records, index % group_records);
      bits |= own >= span.begin && own < span.end ? 1U << index : 0;
    }
    return bits;
  }

  [[nodiscard]] __device__ __noinline__ static Group<Cell> rows_of(Span span, unsigned group) {
    Group<Cell> rows;
#pragma unroll
    for (unsigned index = 0; index < group_records; ++index) {
      rows.elements[index] = static_cast<Cell>(
          recipe().shape.offset_of(span.record(group, index), recipe().row_strides));
    }
    return rows;
  }

  template <class Bits>
  [[nodiscard]] __device__ __noinline__ static Group<Bits> gather(Span span, unsigned group,
                                                                  const Operand& operand,
                                                                  std::uintptr_t record_0,
                                                                  bool staged) {
    Group<Bits> gathered{};
    if (position(group, 0) >= span.end) return gathered;
#pragma unroll
    for (unsigned index = 0; index < group_records; ++index) {
      const std::uint64_t record = span.record(group, index);
      const auto* const element = reinterpret_cast<const std::byte*>(
          record_0 + (staged || operand.dense ? record * sizeof(Bits)
                                              : recipe().shape.offset_of(record, operand.strides)));
      gathered.elements[index] = staged || operand.aligned ? *reinterpret_cast<const Bits*>(element)
                                                           : load<Bits>(element, 0);
    }
    return gathered;
  }

  const RecordSource& source_;
  Span span_;
};

}  // namespace cohist::kernels::gpu
