// numpy.bincount on the calling thread, with no engine. That is the quickest way for few values,
// and for more bins than there are values.
#include <algorithm>
#include <array>
#include <optional>
#include <span>
#include <string_view>
#include <utility>

#include "kernels/sums.hpp"
#include "python/src/bindings.hpp"
#include "python/src/without_gil.hpp"
#include "src/core/sample_values.hpp"

namespace cohist::python {
namespace {

// Beyond this many values, the engine's speed repays the time to describe them to it.
constexpr std::size_t most_few_values = 1 << 16;

// This takes about half a second, during which Ctrl-C is not seen.
constexpr std::size_t most_values = 1 << 26;

constexpr std::size_t block_values = 512;

template <class T>
using Block = std::array<T, block_values>;

/// A NumPy array of one dimension, through the buffer protocol.
class Column {
 public:
  explicit Column(nb::handle array)
      : is_open_(PyObject_GetBuffer(array.ptr(), &buffer_, PyBUF_RECORDS_RO) == 0) {
    if (!is_open_) PyErr_Clear();
    if (!is_open_ || buffer_.ndim != 1 || buffer_.itemsize > 8) return;
    std::string_view format = buffer_.format;
    swaps_ = format.starts_with(std::endian::native == std::endian::little ? '>' : '<');
    if (format.find_first_of("<>=@") == 0) format.remove_prefix(1);
    const auto is_one_of = [&](std::string_view codes) {
      return format.size() == 1 && codes.find(format.front()) != std::string_view::npos;
    };
    using enum SampleType;
    const auto width =
        static_cast<std::size_t>(std::countr_zero(static_cast<unsigned>(buffer_.itemsize)));
    if (is_one_of("?BHILQ")) type = std::array{u8, u16, u32, u64}.at(width);
    if (is_one_of("bhilq")) type = std::array{i8, i16, i32, i64}.at(width);
    if (is_one_of("efd")) type = std::array{f16, f16, f32, f64}.at(width);
  }
  ~Column() {
    if (is_open_) PyBuffer_Release(&buffer_);
  }
  Column(const Column&) = delete;
  Column& operator=(const Column&) = delete;

  [[nodiscard]] std::size_t size() const { return static_cast<std::size_t>(buffer_.shape[0]); }

  /// Sets `values` to every `step`th value from `first` on, as doubles or as the low words of sums.
  template <class T>
  void read(std::size_t first, std::size_t step, std::span<T> values) const {
    const std::ptrdiff_t stride = buffer_.strides[0] * static_cast<std::ptrdiff_t>(step);
    const std::byte* const start = static_cast<const std::byte*>(buffer_.buf) +
                                   buffer_.strides[0] * static_cast<std::ptrdiff_t>(first);
    core::with_bits_of(*type, [&, own = *type, swaps = swaps_]<class Bits>(Bits) {
      const auto convert = [&](std::ptrdiff_t bytes) {
        for (std::ptrdiff_t index = 0; T & value : values) {
          const Bits stored = kernels::load<Bits>(start + bytes * index++, 0);
          const Bits bits = swaps ? kernels::byte_swapped(stored) : stored;
          if constexpr (std::is_integral_v<T>) {
            value = kernels::IntegerSum::of(bits, own).low;
          } else {
            value = kernels::RealSum::value_of(bits, own);
          }
        }
      };
      stride == sizeof(Bits) ? convert(sizeof(Bits)) : convert(stride);  // a constant is vectorised
    });
  }

  std::optional<SampleType> type;  ///< none if it is no such array

 private:
  Py_buffer buffer_{};
  bool is_open_;
  bool swaps_ = false;
};

/// Calls visit(first, values) for each block of every `step`th value.
template <class Visit>
void for_each_block(const Column& column, std::size_t step, const Visit& visit) {
  Block<std::uint64_t> block;  // NOLINT(*-member-init): clearing it takes longer than a small call
  const std::size_t count = column.size() / step;
  for (std::size_t first = 0; first < count; first += block_values) {
    const std::span values = std::span(block).first(std::min(block_values, count - first));
    column.read(first * step, step, values);
    visit(first, std::span<const std::uint64_t>(values));
  }
}

/// Of every `step`th value. It is over max_bins if one is that, or is negative.
std::uint64_t greatest_of(const Column& column, std::size_t step) {
  std::uint64_t any_bits = 0;
  std::int32_t greatest = 0;  // which every processor has vector instructions for
  for_each_block(column, step, [&](std::size_t, std::span<const std::uint64_t> values) {
    std::uint64_t own_bits = 0;
    std::int32_t own = greatest;
    for (const std::uint64_t value : values) {
      own_bits |= value;
      own = support::greater(own, static_cast<std::int32_t>(value));
    }
    any_bits |= own_bits;
    greatest = own;
  });
  return any_bits >= max_bins ? any_bits : static_cast<std::uint64_t>(greatest);
}

/// Returns false if a sum overflows on the way, or another thread has changed a value.
template <class Sum>
bool add_up(const Column& bins, const Column* weights, std::span<Sum> sums) {
  bool is_sound = true;
  Block<std::conditional_t<std::is_integral_v<Sum>, std::uint64_t, double>>
      added;  // NOLINT(*-member-init)
  for_each_block(bins, 1, [&](std::size_t first, std::span<const std::uint64_t> values) {
    if (weights != nullptr) weights->read(first, 1, std::span(added).first(values.size()));
    for (std::size_t index = 0; index < values.size(); ++index) {
      if (values[index] >= sums.size()) [[unlikely]] {
        is_sound = false;
      } else if (Sum& sum = sums[values[index]]; weights == nullptr) {
        ++sum;
      } else if constexpr (std::is_integral_v<Sum>) {
        if (__builtin_add_overflow(sum, static_cast<Sum>(added[index]), &sum)) is_sound = false;
      } else {
        sum += added[index];
      }
    }
  });
  return is_sound;
}

/// `zeros` is numpy.zeros. Returns None if the engine is to take the call, as it takes any error.
nb::object bincount_directly(nb::handle values, nb::handle weights, std::int64_t least_length,
                             const nb::callable& zeros) {
  const Column bins(values);
  std::optional<Column> weighing;
  if (!weights.is_none()) weighing.emplace(weights);
  if (!bins.type || core::is_floating(*bins.type) || bins.size() == 0 ||
      bins.size() > most_values ||
      (weighing && (!weighing->type || weighing->size() != bins.size()))) {
    return nb::none();
  }
  const bool is_long = bins.size() > most_few_values;
  if (is_long && greatest_of(bins, bins.size() / 64) < bins.size() / 2) return nb::none();

  std::optional<WithoutGil> released;
  if (is_long) released.emplace();
  const std::uint64_t last = greatest_of(bins, 1);
  released.reset();
  if (last >= max_bins || least_length < 0 || std::cmp_greater(least_length, max_bins))
    return nb::none();
  const std::uint64_t length = std::max(last + 1, static_cast<std::uint64_t>(least_length));
  const auto count_as = [&]<class Sum>(Sum, const char* dtype) -> nb::object {
    nb::object sums = zeros(length, dtype);
    auto* const data = static_cast<Sum*>(buffer_of(sums));
    if (is_long) released.emplace();
    const bool is_sound = add_up(bins, weighing ? &*weighing : nullptr, std::span(data, length));
    released.reset();
    return is_sound ? sums : nb::none();
  };
  if (weighing && core::is_floating(*weighing->type)) return count_as(double{}, "d");
  return weighing && weighing->type == SampleType::u64 ? count_as(std::uint64_t{}, "L")
                                                       : count_as(std::int64_t{}, "l");
}

}  // namespace

void bind_bincount(nb::module_& module) {
  using nb::literals::operator""_a;
  module.def("bincount_directly", bincount_directly, "values"_a, "weights"_a.none(),
             "least_length"_a, "zeros"_a);
}

}  // namespace cohist::python
