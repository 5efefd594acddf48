// numpy.bincount of few values, which is done before the engine could be told of them.
#include <algorithm>
#include <array>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "kernels/sums.hpp"
#include "python/src/bindings.hpp"
#include "src/core/sample_values.hpp"
#include "src/engine/tuning.hpp"

namespace cohist::python {
namespace {

/// The elements of a small NumPy array, as 64-bit integers or as the bits of doubles.
struct Widened {
  /// False unless it has one or two dimensions, few elements and a type of ours.
  bool read(nb::handle array) {
    Py_buffer buffer;
    if (PyObject_GetBuffer(array.ptr(), &buffer, PyBUF_RECORDS_RO) != 0)
      return PyErr_Clear(), false;
    const std::unique_ptr<Py_buffer, void (*)(Py_buffer*)> releases(&buffer, PyBuffer_Release);
    const std::string_view format = buffer.format;
    if (buffer.ndim < 1 || buffer.ndim > 2 || buffer.itemsize > 8 || format.size() > 2)
      return false;
    using enum SampleType;
    const auto width =
        static_cast<unsigned>(std::countr_zero(static_cast<unsigned>(buffer.itemsize)));
    const std::size_t kind = std::string_view("?BHILQbhilqqefd").find(format.back()) / 6;
    if (kind > 2 || format.front() == 'Z') return false;
    type = std::array{u8, u16, u32, u64, i8, i16, i32, i64, f16, f16, f32, f64}[4 * kind + width];
    shape = {buffer.ndim == 2 ? buffer.shape[0] : 1, buffer.shape[buffer.ndim - 1]};
    size = static_cast<std::size_t>(shape[0] * shape[1]);
    if (size == 0 || size > words.size()) return false;
    const bool swaps = format.front() == (std::endian::native == std::endian::little ? '>' : '<');
    core::with_bits_of(type, [&]<class Bits>(Bits) {
      for (Py_ssize_t row = 0; row < shape[0]; ++row) {
        widen<Bits>(static_cast<const std::byte*>(buffer.buf) + row * buffer.strides[0],
                    buffer.strides[buffer.ndim - 1], swaps, words.data() + row * shape[1]);
      }
    });
    return true;
  }

  template <class Bits>
  void widen(const std::byte* from, Py_ssize_t stride, bool swaps, std::uint64_t* to) {
    const auto loop = [=, this, count = shape[1]](const auto convert) {
      std::uint64_t most = 0;
      for (Py_ssize_t index = 0; index < count; ++index) {
        const Bits bits = kernels::load<Bits>(from + index * stride, 0);
        most = std::max(most, to[index] = convert(swaps ? kernels::byte_swapped(bits) : bits));
      }
      greatest = std::max(to == words.data() ? 0 : greatest, most);
    };
    if (!core::is_floating(type))
      return loop([own = type](Bits bits) { return kernels::IntegerSum::of(bits, own).low; });
    loop([own = type](Bits bits) {
      return std::bit_cast<std::uint64_t>(kernels::double_of(bits, own));
    });
  }

  SampleType type{};
  std::array<Py_ssize_t, 2> shape{};
  std::size_t size = 0;
  std::uint64_t greatest = 0;  ///< as unsigned, so that a negative one is huge
  std::array<std::uint64_t, tuning::few_labels> words{};
};

/// Calls visit(index, bin) for each label, with the bins of all rows side by side.
template <class Visit>
void for_each_label(const Widened& labels, std::size_t length, const Visit& visit) {
  const auto row_size = static_cast<std::size_t>(labels.shape[1]);
  for (std::size_t first = 0, row = 0; first < labels.size; first += row_size, row += length) {
    for (std::size_t index = first; index < first + row_size; ++index)
      visit(index, row + labels.words[index]);
  }
}

/// Returns false if a sum overflows on the way.
template <std::integral Sum>
bool add_up(const Widened& labels, const Widened* weights, Sum* sums, std::size_t length) {
  bool overflows = false;
  for_each_label(labels, length, [&](std::size_t index, std::size_t bin) {
    const Sum weight = weights != nullptr ? static_cast<Sum>(weights->words[index]) : 1;
    overflows |= __builtin_add_overflow(sums[bin], weight, &sums[bin]);
  });
  return !overflows;
}

/// Returns what the addition rounded off, which is NaN unless the sum is finite (Knuth's TwoSum).
double add_with_rest(double& sum, double added) {
  const double before = std::exchange(sum, sum + added);
  const double taken = sum - before;
  return (before - (sum - taken)) + (added - taken);
}

/// Returns false unless two doubles hold each sum exactly, as they do for most few weights.
bool add_up(const Widened& labels, const Widened* weights, double* sums, std::size_t length) {
  // Until the end, a bin names one of its labels, so that the memory follows those.
  thread_local std::vector<std::array<double, 2>> pairs;
  pairs.assign(labels.size, {});
  auto* const own = pairs.data();
  for_each_label(labels, length, [&](std::size_t index, std::size_t bin) {
    sums[bin] = std::bit_cast<double>(index);
  });
  bool is_exact = true;
  for_each_label(labels, length, [&](std::size_t index, std::size_t bin) {
    auto& [high, low] = own[std::bit_cast<std::size_t>(sums[bin])];
    const double rest = add_with_rest(high, std::bit_cast<double>(weights->words[index]));
    is_exact &= add_with_rest(low, rest) == 0;
  });
  for_each_label(labels, length, [&](std::size_t index, std::size_t bin) {
    sums[bin] =
        std::bit_cast<std::size_t>(sums[bin]) == index ? own[index][0] + own[index][1] : sums[bin];
  });
  return is_exact;
}

/// With a flat result of each row's bins. `zeros` is numpy.zeros. Returns None if the engine is to
/// take the call, as it takes any error.
nb::object bincount_of_few(nb::handle x, nb::handle weights, std::uint64_t least_length,
                           const nb::callable& zeros) {
  thread_local const auto both = std::make_unique<std::array<Widened, 2>>();
  auto& [labels, weighing] = *both;
  const bool has_weights = !weights.is_none();
  if (!labels.read(x) || core::is_floating(labels.type) ||
      (has_weights && (!weighing.read(weights) || weighing.shape != labels.shape)))
    return nb::none();
  const auto rows = static_cast<std::size_t>(labels.shape[0]);
  if (labels.greatest >= max_bins / rows || least_length > max_bins / rows) return nb::none();
  const std::size_t length = std::max(labels.greatest + 1, least_length);
  const auto count_as = [&, &bins = labels, &added = weighing]<class Sum>(Sum, const char* dtype) {
    const nb::object sums = zeros(rows * length, dtype);
    auto* const data = static_cast<Sum*>(writable_buffer_of(sums, rows * length * sizeof(Sum)));
    return add_up(bins, has_weights ? &added : nullptr, data, length) ? sums : nb::none();
  };
  if (has_weights && core::is_floating(weighing.type)) return count_as(double{}, "d");
  return has_weights && weighing.type == SampleType::u64 ? count_as(std::uint64_t{}, "L")
                                                         : count_as(std::int64_t{}, "l");
}

}  // namespace

void bind_bincount(nb::module_& module) {
  using nb::literals::operator""_a;
  module.def("bincount_of_few", bincount_of_few, "x"_a, "weights"_a.none(), "least_length"_a,
             "zeros"_a);
}

}  // namespace cohist::python
