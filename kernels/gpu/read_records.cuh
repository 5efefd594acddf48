// How a block reads records: a tile at a time, with four neighbours in each load where it can.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/gpu/kernel_arguments.hpp"
#include "kernels/keys.hpp"

namespace cohist::kernels::gpu {

// The records that a thread takes at a time. With eight, registers spilled, and weighted fills were
// up to 50% slower.
inline constexpr unsigned thread_records = 4;

/// Every stage of every tile reads the layout, so the block has a copy in shared memory.
__device__ inline RecordLayout& layout() {
  __shared__ std::uint64_t room[sizeof(RecordLayout) / sizeof(std::uint64_t)];
  return *reinterpret_cast<RecordLayout*>(room);
}

__device__ inline void fetch_layout(const RecordSource& source) {
  const auto* const words = reinterpret_cast<const std::uint64_t*>(source.layout);
  const auto* const end = reinterpret_cast<const std::uint64_t*>(&source.layout->weights() + 1);
  for (unsigned word = threadIdx.x; word < end - words; word += blockDim.x) {
    reinterpret_cast<std::uint64_t*>(&layout())[word] = words[word];
  }
  __syncthreads();
}

/// Calls `function` with a zero of the operand's unsigned type.
template <class Function>
__device__ void with_bits_of(const Operand& operand, const Function& function) {
  if (operand.bytes == 4) return function(std::uint32_t{});
  if (operand.bytes == 8) return function(std::uint64_t{});
  if (operand.bytes == 2) return function(std::uint16_t{});
  function(std::uint8_t{});
}

/// An element for each of a thread's records, which are neighbours.
template <class T>
struct alignas(support::lesser<std::size_t>(thread_records * sizeof(T), 16)) Group {
  __device__ T& operator[](unsigned index) { return elements[index]; }
  __device__ T operator[](unsigned index) const { return elements[index]; }

  T elements[thread_records];
};

/// The first records of a range, and those of them that this thread takes.
class Tile {
 public:
  __device__ static std::uint64_t size() { return thread_records * blockDim.x; }

  __device__ Tile(const RecordSource& source, support::Range records) : source_(source) {
    // A warp's loads begin on a cache line, or in a tiny block, are at least aligned.
    const std::uint64_t alignment = size() >= 128 ? 128 : thread_records;
    const std::uint64_t origin = source.buffer != nullptr ? source.first : 0;
    const std::uint64_t first = records.begin - ((records.begin - origin) & (alignment - 1));
    span_ = {first, static_cast<std::uint32_t>(records.begin - first),
             static_cast<std::uint32_t>(support::lesser(records.end - first, size()))};
  }

  [[nodiscard]] __device__ std::uint64_t end() const { return span_.first + span_.end; }

  /// A bit for each of the thread's records that is in the range, and that no mask takes out.
  [[nodiscard]] __device__ unsigned unmasked() const {
    unsigned counted = is_whole() ? (1U << thread_records) - 1 : in_range(span_);
    for (unsigned mask = 0; mask < layout().mask_count; ++mask) {
      const Group<std::uint8_t> bytes = read<std::uint8_t>(layout().mask(mask));
      const bool keeps = layout().mask_keeps[mask];
#pragma unroll
      for (unsigned index = 0; index < thread_records; ++index) {
        if ((bytes[index] != 0) != keeps) counted &= ~(1U << index);
      }
    }
    return counted;
  }

  /// In native byte order.
  template <class Bits>
  [[nodiscard]] __device__ Group<Bits> read(const Operand& operand) const {
    const bool staged = source_.buffer != nullptr;
    const std::uintptr_t record_0 = staged
                                        ? reinterpret_cast<std::uintptr_t>(source_.buffer) +
                                              operand.buffer_offset - source_.first * sizeof(Bits)
                                        : reinterpret_cast<std::uintptr_t>(operand.data);
    const std::uintptr_t start = record_0 + span_.first * sizeof(Bits);
    const bool at_once =
        (staged || operand.dense) && start % alignof(Group<Bits>) == 0 && is_whole();
    Group<Bits> group = at_once ? reinterpret_cast<const Group<Bits>*>(start)[threadIdx.x]
                                : gather<Bits>(span_, operand, record_0, staged);
    if (!operand.swap_bytes) return group;
#pragma unroll
    for (Bits& bits : group.elements) bits = byte_swapped(bits);
    return group;
  }

  /// The first cell of each record's row.
  [[nodiscard]] __device__ Group<Cell> rows() const {
    return rows_of(span_);
  }

 private:
  struct Span {
    /// One that is outside the range is replaced by the nearest inside.
    [[nodiscard]] __device__ std::uint64_t record(unsigned index) const {
      return first + min(max(position(index), begin), end - 1);
    }

    std::uint64_t first;
    std::uint32_t begin;  // of the range, counted from `first`
    std::uint32_t end;
  };

  [[nodiscard]] __device__ static std::uint32_t position(unsigned index) {
    return threadIdx.x * thread_records + index;
  }

  /// Whether all of this thread's records are in the range.
  [[nodiscard]] __device__ bool is_whole() const {
    return position(0) >= span_.begin && position(thread_records) <= span_.end;
  }

  // These three are not inlined: their arithmetic would be hoisted into the path of dense tiles,
  // and spill its registers.

  [[nodiscard]] __device__ __noinline__ static unsigned in_range(Span span) {
    unsigned bits = 0;
    for (unsigned index = 0; index < thread_records; ++index) {
      bits |= position(index) >= span.begin && position(index) < span.end ? 1U << index : 0;
    }
    return bits;
  }

  [[nodiscard]] __device__ __noinline__ static Group<Cell> rows_of(Span span) {
    Group<Cell> rows;
#pragma unroll
    for (unsigned index = 0; index < thread_records; ++index) {
      rows[index] =
          static_cast<Cell>(layout().shape.offset_of(span.record(index), layout().row_strides));
    }
    return rows;
  }

  template <class Bits>
  [[nodiscard]] __device__ __noinline__ static Group<Bits> gather(Span span, const Operand& operand,
                                                                  std::uintptr_t record_0,
                                                                  bool staged) {
    Group<Bits> group{};
    if (position(0) >= span.end) return group;
#pragma unroll
    for (unsigned index = 0; index < thread_records; ++index) {
      const std::uint64_t record = span.record(index);
      const auto* const element = reinterpret_cast<const std::byte*>(
          record_0 + (staged || operand.dense ? record * sizeof(Bits)
                                              : layout().shape.offset_of(record, operand.strides)));
      group[index] = staged || operand.aligned ? *reinterpret_cast<const Bits*>(element)
                                               : load<Bits>(element, 0);
    }
    return group;
  }

  const RecordSource& source_;
  Span span_;
};

}  // namespace cohist::kernels::gpu
