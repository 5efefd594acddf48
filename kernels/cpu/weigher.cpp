#include "kernels/cpu/weigher.hpp"

#include "kernels/cpu/targets.hpp"

namespace cohist::kernels::cpu {
namespace {

template <class Bits>
void convert_all(const std::byte* __restrict stored, SampleType type, double* __restrict doubles,
                 std::size_t count) {
  const auto convert_as = [=](SampleType own) {
    for (std::size_t index = 0; index < count; ++index)
      doubles[index] = double_of(load<Bits>(stored, index), own);
  };
  constexpr SampleType usual = sizeof(Bits) == 8 ? SampleType::f64 : SampleType::f32;
  type == usual ? convert_as(usual) : convert_as(type);
}

}  // namespace

void to_doubles(const std::byte* stored, SampleType type, InstructionSet set,
                std::span<double> doubles) {
  with_bits_of(size_of(type), [&]<class Bits>(Bits) {
    Targets<convert_all<Bits>>::pick(set)(stored, type, doubles.data(), doubles.size());
  });
}

void Weigher::start(const RecordLayout& layout, InstructionSet set) {
  layout_ = &layout;
  set_ = set;
  reader_.start(layout, set);
}

std::span<Cell> Weigher::read(support::Range block) {
  const RecordLayout& layout = *layout_;
  const std::span cells = reader_.read(block);
  to_doubles(reader_.read_weights(block), layout.weights().type, set_,
             std::span(weights_).first(cells.size()));
  Hits hits{};
  for (std::size_t index = 0; index < cells.size(); ++index)
    hits[index] = static_cast<std::byte>(cells[index] != no_cell);

  const Weighing weighing = layout.weighing;
  const SortKeys order = layout.values.keys;
  const SampleType type = layout.numbers().type;
  const Cell refused_cell = layout.refused_cell();
  std::size_t count = 0;
  with_bits_of(layout.numbers().bytes, [&]<class Bits>(Bits) {
    for_each_hit(hits, [&](std::size_t index) {
      const std::uint64_t key = keys[count] = reader_.keys[index];
      const bool is_skipped = weighing.skips_nan && key > order.last_number;
      const bool is_bad = is_refused(weights_[index], is_skipped);
      cells_[count] = is_bad ? refused_cell : cells[index];
      summands[count] =
          is_bad ? 0
                 : weighing.summand_of(weights_[index], order.bits(static_cast<Bits>(key)), type,
                                       cells[index]);
      count += is_bad || !is_skipped ? 1U : 0U;
    });
  });
  return std::span(cells_).first(count);
}

}  // namespace cohist::kernels::cpu
