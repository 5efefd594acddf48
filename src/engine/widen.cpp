#include "src/engine/widen.hpp"

#include <bit>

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
          std::bit_cast<std::uint32_t>(static_cast<float>(kernels::RealSum::of(bits, type).sum));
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

}  // namespace

std::vector<std::uint32_t> widen(Input& input, unsigned column) {
  std::vector<std::uint32_t> wide(input.samples);
  if (auto* const samples = std::get_if<Samples>(&input.arrays)) {
    *samples = {wide.data(), wide.size(),
                convert(samples->type, static_cast<const std::byte*>(samples->data),
                        samples->byte_order != std::endian::native, wide)};
    return wide;
  }
  auto& records = std::get<kernels::RecordLayout>(input.arrays);
  kernels::Operand& operand = records.operands[column];
  std::vector<std::byte> gathered(2 * wide.size());
  const std::byte* const narrow =
      kernels::cpu::side_by_side(records.shape, operand, {0, wide.size()}, gathered.data());
  operand = {.data = reinterpret_cast<const std::byte*>(wide.data()),
             .bytes = sizeof(std::uint32_t),
             .type = convert(operand.type, narrow, operand.swap_bytes, wide),
             .dense = true,
             .aligned = true};
  std::int64_t stride = operand.bytes;
  for (unsigned dimension = 0; dimension < records.shape.rank; ++dimension) {
    operand.strides[dimension] = stride;
    stride *= static_cast<std::int64_t>(records.shape.sizes[dimension].value());
  }
  return wide;
}

}  // namespace cohist::engine
