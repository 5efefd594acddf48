#include "kernels/cpu/gather.hpp"

#include <cstring>

#include "kernels/keys.hpp"

namespace cohist::kernels::cpu {
namespace {

// A shorter run is copied sooner than memcpy is called.
constexpr std::uint64_t least_copied_run = 16;

template <class Bits>
void gather_elements(const Shape& shape, const Operand& operand, support::Range records,
                     std::byte* to) {
  const std::byte* const data = operand.data;
  const std::int64_t step = operand.strides[0];
  for_each_run(shape, operand.strides, records,
               [=](std::int64_t offset, std::uint64_t done, std::uint64_t count) {
                 std::byte* const run = to + done * sizeof(Bits);
                 if (step == sizeof(Bits) && count >= least_copied_run) {
                   std::memcpy(run, data + offset, count * sizeof(Bits));
                   return;
                 }
#pragma GCC unroll 4
                 for (std::uint64_t index = 0; index < count; ++index, offset += step) {
                   std::memcpy(run + index * sizeof(Bits), data + offset, sizeof(Bits));
                 }
               });
}

}  // namespace

void gather(const Shape& shape, const Operand& operand, support::Range records, std::byte* to) {
  if (operand.dense) {
    std::memcpy(to, operand.data + records.begin * operand.bytes, records.size() * operand.bytes);
    return;
  }
  with_bits_of(operand.bytes,
               [&]<class Bits>(Bits) { gather_elements<Bits>(shape, operand, records, to); });
}

const std::byte* side_by_side(const Shape& shape, const Operand& operand, support::Range records,
                              std::byte* buffer) {
  if (operand.dense) return operand.data + records.begin * operand.bytes;
  const Divisor& width = shape.sizes[0];
  if (operand.strides[0] == operand.bytes &&
      width.quotient(records.begin) == width.quotient(records.end - 1)) {
    return operand.data + shape.offset_of(records.begin, operand.strides);
  }
  gather(shape, operand, records, buffer);
  return buffer;
}

void find_unmasked(const RecordLayout& layout, support::Range records, std::uint8_t* counted) {
  std::array<std::byte, 1024> buffer{};
  std::fill_n(counted, records.size(), 1);
  while (!records.empty()) {
    const support::Range block{records.begin, std::min(records.begin + buffer.size(), records.end)};
    const std::size_t count = block.size();
    for (unsigned mask = 0; mask < layout.mask_count; ++mask) {
      const std::byte* const bytes =
          side_by_side(layout.shape, layout.mask(mask), block, buffer.data());
      const bool keeps = layout.mask_keeps[mask];
      for (std::size_t index = 0; index < count; ++index) {
        counted[index] = (bytes[index] != std::byte{0}) == keeps ? counted[index] : 0;
      }
    }
    records.begin = block.end;
    counted += count;
  }
}

}  // namespace cohist::kernels::cpu
