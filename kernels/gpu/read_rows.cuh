// How a block reads the keys of a row.
#pragma once

#include "kernels/gpu/block.cuh"
#include "kernels/gpu/read_records.cuh"

namespace cohist::kernels::gpu {

/// Key has 32 bits for all but 64-bit values.
template <class Key>
class RowReader {
 public:
  /// That of a value that is masked, or beyond the row's end. It sorts last.
  static constexpr Key gap = Keys<Key>::all_bits;

  __device__ RowReader(const RowTask& task, std::uint64_t row) : task_(task) {
    const RaggedRow* const ragged = task.wanted.ragged;
    first_ = ragged != nullptr ? ragged[row].begin : row * task.wanted.longest;
    length = ragged != nullptr ? ragged[row].length : task.wanted.longest;
    rank = ragged != nullptr ? ragged[row].rank : RaggedRow::by_rule;
    start_ = address(layout().numbers(), first_);
  }

  /// The keys at `first`, `first + step` and so on. Returns a bit for each that is no gap.
  template <unsigned count>
  __device__ std::uint32_t read(std::uint32_t first, std::uint32_t step, Key (&keys)[count]) const {
    std::uint32_t present = 0;
#pragma unroll
    for (unsigned index = 0; index < count; ++index)
      present |= first + index * step < length ? 1U << index : 0;
    for (unsigned mask = 0; mask < task_.masks; ++mask) {
      const Operand& operand = layout().mask(mask);
      load<std::uint8_t>(operand, address(operand, first_), first, step, present, keys);
      const bool keeps = layout().mask_keeps[mask];
#pragma unroll
      for (unsigned index = 0; index < count; ++index)
        present &= (keys[index] != 0) == keeps ? ~0U : ~(1U << index);
    }
    with_bits([&]<class Bits>(Bits) {
      load<Bits>(layout().numbers(), start_, first, step, present, keys);
#pragma unroll
      for (unsigned index = 0; index < count; ++index) {
        const Key key = task_.wanted.rule.keys.key(static_cast<Bits>(keys[index]));
        keys[index] = (present >> index & 1) != 0 ? key : gap;
      }
    });
    return present;
  }

  /// Of the keys that read() found present.
  template <unsigned count>
  __device__ void read_weights(std::uint32_t first, std::uint32_t step, std::uint32_t present,
                               double (&weights)[count]) const {
    const Operand& operand = layout().weights();
    with_bits_of(operand, [&]<class Bits>(Bits) {
      Bits bits[count] = {};
      load<Bits>(operand, address(operand, first_), first, step, present, bits);
#pragma unroll
      for (unsigned index = 0; index < count; ++index)
        weights[index] = double_of(bits[index], operand.type);
    });
  }

  [[nodiscard]] __device__ bool is_nan(Key key) const {
    return key > static_cast<Key>(task_.wanted.rule.keys.last_number);
  }

  std::uint32_t length;
  std::uint32_t rank;

 private:
  template <class Function>
  __device__ void with_bits(const Function& function) const {
    if (sizeof(Key) == task_.value_bytes) return function(Key{});
    if constexpr (sizeof(Key) == 4)
      task_.value_bytes == 2 ? function(std::uint16_t{}) : function(std::uint8_t{});
  }

  __device__ __noinline__ static const std::byte* address(const Operand& operand,
                                                          std::uint64_t record) {
    return operand.data + layout().shape.offset_of(record, operand.strides);
  }

  template <class Bits>
  __device__ __noinline__ static Bits load_awkward(const Operand& operand, std::uint64_t record) {
    const Bits bits = kernels::load<Bits>(address(operand, record), 0);
    return operand.swap_bytes ? byte_swapped(bits) : bits;
  }

  /// All loads are in flight before the first is used.
  template <class Bits, class Loaded, unsigned count>
  __device__ void load(const Operand& operand, const std::byte* start, std::uint32_t first,
                       std::uint32_t step, std::uint32_t present, Loaded (&bits)[count]) const {
    if (task_.is_awkward) {
#pragma unroll
      for (unsigned index = 0; index < count; ++index) {
        if ((present >> index & 1) != 0)
          bits[index] = load_awkward<Bits>(operand, first_ + first + index * step);
      }
      return;
    }
    const std::int64_t stride = operand.strides[0] * step;
    const std::byte* place = start + operand.strides[0] * first;
#pragma unroll
    for (unsigned index = 0; index < count; ++index, place += stride)
      bits[index] = (present >> index & 1) != 0 ? __ldg(reinterpret_cast<const Bits*>(place)) : 0;
  }

  const RowTask& task_;
  std::uint64_t first_;
  const std::byte* start_;
};

template <class Key>
__device__ __noinline__ void store_result(const RowTask& task, std::uint64_t* totals,
                                          std::uint64_t index, Key low, Key high, double gamma) {
  const RowQuantiles& wanted = task.wanted;
  auto* const results =
      wanted.results != nullptr ? wanted.results : reinterpret_cast<std::byte*>(totals);
  if (task.value_bytes == sizeof(Key)) return wanted.rule.store(results, index, low, high, gamma);
  if constexpr (sizeof(Key) == 4) {
    task.value_bytes == 2 ? wanted.rule.store<std::uint16_t>(results, index, low, high, gamma)
                          : wanted.rule.store<std::uint8_t>(results, index, low, high, gamma);
  }
}

}  // namespace cohist::kernels::gpu
