#include "src/engine/windows.hpp"

#include <algorithm>
#include <bit>
#include <limits>

#include "src/core/sample_values.hpp"
#include "src/engine/tuning.hpp"
#include "support/require.hpp"

namespace cohist::engine {
namespace {

using kernels::Window;

constexpr std::uint32_t last_exponent = 2046;

double read(const kernels::Shape& shape, const kernels::Operand& operand, std::uint64_t record) {
  const std::int64_t offset = operand.dense ? static_cast<std::int64_t>(record * operand.bytes)
                                            : shape.offset_of(record, operand.strides);
  return core::with_bits_of(operand.type, [&]<class Bits>(Bits) {
    const Bits bits = kernels::load<Bits>(operand.data + offset, 0);
    return kernels::double_of(operand.swap_bytes ? kernels::byte_swapped(bits) : bits,
                              operand.type);
  });
}

/// An offset from a centre is guessed to be that from the first value.
double guess_summand(const kernels::RecordLayout& records, std::uint64_t record) {
  const double value = read(records.shape, records.numbers(), record);
  if (!records.weighs_values) return value;
  const double centre =
      records.weighing.centres != nullptr ? read(records.shape, records.numbers(), 0) : 0;
  return kernels::Weighing{records.weighing.summand}.summand_of(
      read(records.shape, records.weights(), record), std::bit_cast<std::uint64_t>(value - centre),
      SampleType::f64, 0);
}

}  // namespace

Exponents sample_exponents(const kernels::RecordLayout& records) {
  const std::uint64_t count = records.records();
  const std::uint64_t taken =
      std::min(count, std::clamp(count / tuning::weights_per_sampled_one,
                                 tuning::least_sampled_weights, tuning::most_sampled_weights));
  Exponents found{last_exponent, 0};
  const std::uint64_t step = (count / taken - 1) | 1;
  for (std::uint64_t record = 0; record < step * taken; record += step) {
    const double value = guess_summand(records, record);
    const auto exponent =
        static_cast<std::uint32_t>(std::bit_cast<std::uint64_t>(value) >> 52 & 0x7ff);
    if (value != 0 && exponent <= last_exponent)
      found = {std::min(found.least, exponent), std::max(found.greatest, exponent)};
  }
  if (found.least > found.greatest) return {};
  // The further they spread, the further the others may lie beyond them.
  const std::uint32_t margin = 1 + (found.greatest - found.least) / 4;
  return {found.least - std::min(found.least, margin), found.greatest + margin};
}

Exponents flagged_exponents(std::span<const std::uint64_t> flags, Exponents usual) {
  Exponents found{last_exponent, 0};
  for (std::uint32_t index = 0; index < flags.size(); ++index) {
    const std::uint32_t least = index * Window::flag_exponents;
    if (flags[index] != 0 && least <= last_exponent)
      found = {std::min(found.least, least), least + Window::flag_exponents - 1};
  }
  return found.least > found.greatest ? usual : found;
}

Windows::Windows(kernels::RecordLayout& records, Exponents expected, bool is_guess)
    : window_(records.window) {
  const SampleType type = records.summed_type();
  const std::uint64_t plane_words =
      records.segments * records.segment_cells * kernels::cell_words_of(records.summing);
  support::require(plane_words + Window::flag_words <= std::numeric_limits<kernels::Cell>::max(),
                   "there are too many rows and bins to sum in one call");
  most_planes_ = static_cast<std::uint32_t>(
      std::clamp<std::uint64_t>(tuning::most_window_words / plane_words, 1, Window::special_plane));
  window_.has_floats = core::is_floating(type);
  window_.is_wide = size_of(type) == 8;
  if (!window_.has_floats) return;
  support::require(!window_.is_wide || records.records() <= Window::most_doubles,
                   "one array may have 2^35 doubles to sum; give it in parts");
  window_.counts_specials = records.summing != kernels::Summing::moments || records.weighs_values;
  window_.dropped_bits = window_.is_wide ? 0 : 52 - 23;

  const std::uint32_t greatest = std::min(expected.greatest, last_exponent);
  const std::uint32_t end = (greatest / Window::flag_exponents + 1) * Window::flag_exponents;
  window_.phase =
      (Window::plane_exponents - end % Window::plane_exponents) % Window::plane_exponents;
  window_.home = window_.plane_of(std::max(greatest, 1U));
  std::uint32_t first = window_.plane_of(std::max(expected.least, 1U));
  std::uint32_t last = window_.home;
  // Where spare planes cost little beside the run, they keep one stray value from doubling it.
  if (is_guess && records.records() >= tuning::records_per_spare_word * plane_words &&
      last - first + 3 <= most_planes_) {
    first -= std::min(first, 1U);
    last = std::min(last + 1, Window::special_plane - 1);
  }
  window_.planes = std::min(last - first + 1, most_planes_);
  window_.first = last + 1 - window_.planes;
}

bool Windows::advance(std::span<const std::uint64_t> flags) {
  if (flags.empty()) return false;
  for (std::uint32_t place = 0; place < window_.planes; ++place) done_.set(window_.first + place);
  decltype(done_) left;
  for (std::uint32_t index = 0; index < flags.size(); ++index) {
    if (flags[index] != 0) left.set(window_.plane_of(std::max(index * Window::flag_exponents, 1U)));
  }
  left &= ~done_;
  if (left.none()) return false;
  window_.first = static_cast<std::uint32_t>(std::countr_zero(left.to_ullong()));
  window_.planes = 1;
  const std::uint32_t end = std::min(window_.first + most_planes_, Window::special_plane);
  for (std::uint32_t plane = window_.first; plane < end && !done_[plane]; ++plane) {
    if (left[plane]) window_.planes = plane - window_.first + 1;
  }
  if (window_.first == Window::special_plane) window_.is_wide = true;
  return true;
}

}  // namespace cohist::engine
