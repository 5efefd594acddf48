#include "src/engine/input.hpp"

#include <cstring>

#include "kernels/cpu/gather.hpp"
#include "src/core/sample_values.hpp"
#include "src/engine/platform/platform.hpp"

namespace cohist::engine {
namespace {

using kernels::Operand;
using kernels::RecordLayout;

InputLocation locate(const kernels::Shape& shape, const Operand& operand, Platform& platform) {
  std::int64_t lowest = 0;
  std::int64_t highest = 0;
  for (unsigned index = 0; index < shape.rank; ++index) {
    const std::int64_t reach =
        operand.strides[index] * static_cast<std::int64_t>(shape.sizes[index].value() - 1);
    (reach < 0 ? lowest : highest) += reach;
  }
  return platform.locate(operand.data + lowest,
                         static_cast<std::size_t>(highest - lowest) + operand.bytes);
}

/// Records are pageable if any of their arrays is.
InputLocation locate(const RecordLayout& records, Platform& platform) {
  InputLocation all = locate(records.shape, records.operands.front(), platform);
  for (const Operand& operand : records.used_operands().subspan(1)) {
    const InputLocation own = locate(records.shape, operand, platform);
    const bool on_device = own.memory == Memory::device || all.memory == Memory::device;
    if (on_device && (own.memory != all.memory || own.device != all.device)) {
      throw InvalidArgument(
          "columns, weights and masks must all be in host memory, or all on one GPU");
    }
    if (own.memory == Memory::pageable && !all.managed) all = own;
  }
  return all;
}

void set_samples(Input& input, const Samples& samples, Platform& platform) {
  input.arrays = samples;
  input.samples = samples.count;
  input.sample_bytes = static_cast<std::uint32_t>(size_of(samples.type));
  input.location = platform.locate(samples.data, input.bytes());
}

void set_records(Input& input, const Records& records, const Layout* layout, Platform& platform) {
  RecordLayout& arranged = input.arrays.emplace<RecordLayout>();
  arrange(records, layout, arranged);
  const bool is_simple = layout != nullptr ? is_plain(*layout) : arranged.operand_count() == 1;
  const std::optional column = contiguous_column(arranged, 0);
  if (column && (is_simple || column->count == 0)) return set_samples(input, *column, platform);
  input.samples = arranged.records();
  input.sample_bytes = arranged.record_bytes();
  input.location = locate(arranged, platform);
}

}  // namespace

Input::Input(const Samples& contiguous)
    : arrays(contiguous),
      samples(contiguous.count),
      sample_bytes(static_cast<std::uint32_t>(size_of(contiguous.type))) {}

SampleType Input::type_of(unsigned column) const {
  return is_contiguous() ? std::get<Samples>(arrays).type
                         : std::get<RecordLayout>(arrays).operands[column].type;
}

std::uint64_t Input::lay_out_buffer(std::size_t buffer_bytes) {
  if (is_contiguous()) return buffer_bytes / size_of(type_of(0));
  // The buffer holds a run of elements of each array in turn, each in whole cache lines.
  auto& records = std::get<RecordLayout>(arrays);
  const std::uint64_t count = buffer_bytes / records.record_bytes() / 128 * 128;
  for (std::size_t index = 1; index < records.operand_count(); ++index) {
    const Operand& previous = records.operands[index - 1];
    records.operands[index].buffer_offset =
        previous.buffer_offset + static_cast<std::uint32_t>(previous.bytes * count);
  }
  return count;
}

void Input::stage(support::Range range, std::byte* buffer) const {
  if (is_contiguous()) {
    const auto* const data = static_cast<const std::byte*>(std::get<Samples>(arrays).data);
    const std::size_t size = size_of(type_of(0));
    std::memcpy(buffer, data + range.begin * size, range.size() * size);
    return;
  }
  const auto& records = std::get<RecordLayout>(arrays);
  for (const Operand& operand : records.used_operands()) {
    kernels::cpu::gather(records.shape, operand, range, buffer + operand.buffer_offset);
  }
}

Input describe(const Samples& samples, const Layout* layout, Platform& platform) {
  check_samples(samples);
  Input input(samples);
  if (layout == nullptr || is_plain(*layout)) {
    input.location = platform.locate(samples.data, input.bytes());
  } else {
    set_records(input, Records{{array(samples)}}, layout, platform);
  }
  return input;
}

Input describe(const Records& records, const Layout* layout, Platform& platform) {
  Input input(Samples{});
  set_records(input, records, layout, platform);
  return input;
}

Input describe(const GroupedValues& values, Segments segments, Platform& platform) {
  Input input(Samples{});
  RecordLayout& arranged = input.arrays.emplace<RecordLayout>();
  arrange(values, segments, arranged);
  if (arranged.records() == 0) return Input(Samples{.type = values.values.type});
  input.samples = arranged.records();
  input.sample_bytes = arranged.record_bytes();
  input.location = locate(arranged, platform);
  return input;
}

std::optional<Samples> contiguous_column(const RecordLayout& records, unsigned column) {
  const Operand& operand = records.operands[column];
  if (records.records() > 0 && (!operand.dense || records.mask_count > 0)) return std::nullopt;
  return Samples{operand.data, records.records(), operand.type,
                 core::byte_order(operand.swap_bytes)};
}

}  // namespace cohist::engine
