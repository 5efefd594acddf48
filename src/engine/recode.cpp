#include "src/engine/recode.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "kernels/cpu/gather.hpp"
#include "src/core/sample_values.hpp"

namespace cohist::engine {
namespace {

template <SampleType type>
void convert(const std::byte* narrow, bool swap_bytes, std::span<std::uint32_t> wide) {
  for (std::size_t index = 0; index < wide.size(); ++index) {
    const auto stored = kernels::load<std::uint16_t>(narrow, index);
    const std::uint16_t bits = swap_bytes ? kernels::byte_swapped(stored) : stored;
    if constexpr (type == SampleType::u16 || type == SampleType::i16) {
      wide[index] = static_cast<std::uint32_t>(kernels::IntegerSum::of(bits, type).low);
    } else {
      wide[index] =
          std::bit_cast<std::uint32_t>(static_cast<float>(kernels::double_of(bits, type)));
    }
  }
}

/// Returns the type of the wide samples.
SampleType convert(SampleType type, const std::byte* narrow, bool swap_bytes,
                   std::span<std::uint32_t> wide) {
  using enum SampleType;
  if (type == u16) convert<u16>(narrow, swap_bytes, wide);
  if (type == i16) convert<i16>(narrow, swap_bytes, wide);
  if (type == f16) convert<f16>(narrow, swap_bytes, wide);
  if (type == bf16) convert<bf16>(narrow, swap_bytes, wide);
  return core::is_floating(type) ? f32 : i32;
}

class SlotFinder {
 public:
  explicit SlotFinder(const Axis& axis)
      : axis_(axis),
        bins_(axis.bins()),
        lo_(axis.edge(0)),
        hi_(axis.edge(bins_)),
        scale_(static_cast<Number>(bins_) / (hi_ - lo_)) {}

  [[nodiscard]] std::size_t slot_of(Number value) const {
    if (std::isnan(value)) return bins_ + 2;
    if (value < lo_) return 0;
    if (value >= hi_) return value == hi_ && axis_.includes_upper_edge() ? bins_ : bins_ + 1;
    // The value stays from edge `low` to before edge `high`. With even edges two probes end it.
    std::size_t low = 0;
    std::size_t high = bins_;
    const auto probe = [&](std::size_t index) {
      if (index > low && index < high) (axis_.edge(index) <= value ? low : high) = index;
    };
    if (const auto place = static_cast<double>((value - lo_) * scale_); place < max_bins) {
      const auto guess = static_cast<std::size_t>(place);
      for (const std::size_t index : {guess, guess + 1, guess - 1, guess + 2}) probe(index);
    }
    while (high - low > 1) probe((low + high) / 2);
    return low + 1;
  }

 private:
  const Axis& axis_;
  std::size_t bins_;
  Number lo_;
  Number hi_;
  Number scale_;
};

/// Calls recode(column, copy), which fills in the copy and returns its type.
template <class Recode>
std::vector<std::uint32_t> replace_column(Input& input, unsigned column, const Recode& recode) {
  std::vector<std::uint32_t> copy(input.samples);
  if (auto* const samples = std::get_if<Samples>(&input.arrays)) {
    *samples = {copy.data(), copy.size(), recode(*samples, std::span(copy))};
    return copy;
  }
  auto& records = std::get<kernels::RecordLayout>(input.arrays);
  kernels::Operand& operand = records.operands[column];
  std::vector<std::byte> gathered(operand.bytes * copy.size());
  const Samples old{
      kernels::cpu::side_by_side(records.shape, operand, {0, copy.size()}, gathered.data()),
      copy.size(), operand.type, core::byte_order(operand.swap_bytes)};
  operand = {.data = reinterpret_cast<const std::byte*>(copy.data()),
             .bytes = sizeof(std::uint32_t),
             .type = recode(old, std::span(copy)),
             .dense = true,
             .aligned = true};
  std::int64_t stride = operand.bytes;
  for (unsigned dimension = 0; dimension < records.shape.rank; ++dimension) {
    operand.strides[dimension] = stride;
    stride *= static_cast<std::int64_t>(records.shape.sizes[dimension].value());
  }
  return copy;
}

}  // namespace

std::vector<std::uint32_t> widen(Input& input, unsigned column) {
  return replace_column(input, column, [](const Samples& old, std::span<std::uint32_t> wide) {
    return convert(old.type, static_cast<const std::byte*>(old.data),
                   old.byte_order != std::endian::native, wide);
  });
}

std::vector<std::uint32_t> find_slots(Input& input, unsigned column, const Axis& axis) {
  input.has_slots.set(column);
  return replace_column(input, column, [&](const Samples& old, std::span<std::uint32_t> slots) {
    const SlotFinder finder(axis);
    core::with_bits_of(old.type, [&]<class Bits>(Bits) {
      for (std::size_t index = 0; index < slots.size(); ++index) {
        const Bits bits = kernels::load<Bits>(static_cast<const std::byte*>(old.data), index);
        const Number value = core::value_of(
            old.type, old.byte_order != std::endian::native ? kernels::byte_swapped(bits) : bits);
        slots[index] = static_cast<std::uint32_t>(finder.slot_of(value));
      }
    });
    return SampleType::u32;
  });
}

}  // namespace cohist::engine
