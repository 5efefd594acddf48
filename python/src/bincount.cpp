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
#include "support/worklist/chunk_list.hpp"

namespace cohist::python {
namespace {

// Beyond this many values, the engine's speed repays the time to describe them to it.
constexpr std::size_t most_few_values = 1 << 16;

// Lower, because each row has a cost of its own, and rows may be as short as one value.
constexpr std::size_t most_values_in_rows = 1 << 12;

// This takes about half a second, during which Ctrl-C is not seen.
constexpr std::size_t most_values = 1 << 26;

constexpr std::size_t block_values = 512;

/// A NumPy array of one row or of several, through the buffer protocol.
class Rows {
 public:
  Rows(nb::handle array, int rank)
      : is_open_(PyObject_GetBuffer(array.ptr(), &buffer_, PyBUF_RECORDS_RO) == 0) {
    if (!is_open_) PyErr_Clear();
    if (!is_open_ || buffer_.ndim != rank || buffer_.itemsize > 8) return;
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
  ~Rows() {
    if (is_open_) PyBuffer_Release(&buffer_);
  }
  Rows(const Rows&) = delete;
  Rows& operator=(const Rows&) = delete;

  [[nodiscard]] std::size_t rows() const {
    return buffer_.ndim == 1 ? 1 : static_cast<std::size_t>(buffer_.shape[0]);
  }

  /// Of one row.
  [[nodiscard]] std::size_t size() const {
    return static_cast<std::size_t>(buffer_.shape[buffer_.ndim - 1]);
  }

  /// Calls loop(bits_at), where bits_at(index) gives an element in native order. Dense ones get a
  /// loop of their own, which can be vectorised.
  template <class Loop>
  void read(std::size_t row, const Loop& loop) const {
    const auto* const data = static_cast<const std::byte*>(buffer_.buf) +
                             buffer_.strides[0] * static_cast<std::ptrdiff_t>(row);
    core::with_bits_of(*type, [&, stride = buffer_.strides[buffer_.ndim - 1]]<class Bits>(Bits) {
      const auto strided = [=](std::size_t index) {
        return kernels::load<Bits>(data + stride * static_cast<std::ptrdiff_t>(index), 0);
      };
      if (swaps_)
        return loop([=](std::size_t index) { return kernels::byte_swapped(strided(index)); });
      if (stride != sizeof(Bits)) return loop(strided);
      loop([=](std::size_t index) { return kernels::load<Bits>(data, index); });
    });
  }

  std::optional<SampleType> type;  ///< none if it is no such array

 private:
  Py_buffer buffer_{};
  bool is_open_;
  bool swaps_ = false;
};

/// Of every `step`th value. It is max_bins or more if one is that, or is negative.
std::uint64_t greatest_of(const Rows& values, std::size_t step) {
  std::uint64_t found = 0;
  const auto scan = [&, count = values.size()](const auto bits_at) {
    using Bits = decltype(bits_at(0));
    Bits any_bits = 0;
    std::conditional_t<(sizeof(Bits) < 4), Bits, std::int32_t> greatest = 0;  // as vectors have it
    const auto see = [&](std::size_t index) {
      any_bits |= bits_at(index);
      greatest = support::greater(greatest, static_cast<decltype(greatest)>(bits_at(index)));
    };
    for (std::size_t index = 0; step == 1 && index < count; ++index) see(index);
    for (std::size_t index = 0; step > 1 && index < count; index += step) see(index);
    const bool is_negative =
        core::is_signed_integer(*values.type) && any_bits >= kernels::Keys<Bits>::sign_bit;
    const bool is_unfit = is_negative || any_bits >= max_bins;
    found = support::greater(found, is_unfit ? max_bins : static_cast<std::uint64_t>(greatest));
  };
  for (std::size_t row = 0; row < values.rows(); ++row) values.read(row, scan);
  return found;
}

/// Calls add(sum, index) for some values. Returns false if another thread has changed one.
template <class Sum, class Add>
bool add_to_bins(const Rows& bins, std::size_t row, support::Range indices, std::span<Sum> sums,
                 const Add& add) {
  bool is_sound = true;
  bins.read(row, [&is_sound, indices, sums, add](const auto bits_at) {
#pragma GCC unroll 4
    for (std::size_t index = indices.begin; index < indices.end; ++index) {
      const std::size_t bin = bits_at(index);
      if (bin >= sums.size()) [[unlikely]]
        return void(is_sound = false);
      add(sums[bin], index - indices.begin);
    }
  });
  return is_sound;
}

/// Returns false if that did, or if an integer sum overflows on the way.
template <class Sum>
bool add_up(const Rows& bins, const Rows* weights, std::size_t row, std::span<Sum> sums) {
  if (weights == nullptr)
    return add_to_bins(bins, row, {0, bins.size()}, sums, [](Sum& sum, std::size_t) { ++sum; });
  bool fits = true;
  std::array<Sum, block_values>
      added;  // NOLINT(*-member-init): that takes longer than a small call
  for (std::size_t first = 0; fits && first < bins.size(); first += block_values) {
    const std::size_t count = std::min(block_values, bins.size() - first);
    weights->read(row, [&, type = *weights->type](const auto bits_at) {
      for (std::size_t index = 0; index < count; ++index) {
        added[index] =
            std::is_integral_v<Sum>
                ? static_cast<Sum>(kernels::IntegerSum::of(bits_at(first + index), type).low)
                : static_cast<Sum>(kernels::RealSum::value_of(bits_at(first + index), type));
      }
    });
    const bool is_sound =
        add_to_bins(bins, row, {first, first + count}, sums, [&](Sum& sum, std::size_t index) {
          if constexpr (std::is_integral_v<Sum>) {
            if (__builtin_add_overflow(sum, added[index], &sum)) fits = false;
          } else {
            sum += added[index];
          }
        });
    fits = fits && is_sound;
  }
  return fits;
}

template <class Sum>
bool add_up_rows(const Rows& bins, const Rows* weights, Sum* sums, std::size_t length) {
  for (std::size_t row = 0; row < bins.rows(); ++row) {
    if (!add_up(bins, weights, row, std::span(sums + row * length, length))) return false;
  }
  return true;
}

bool are_countable(const Rows& bins, const Rows* weights, std::size_t most) {
  if (!bins.type || core::is_floating(*bins.type)) return false;
  const std::size_t count = bins.rows() * bins.size();
  if (count == 0 || count > most) return false;
  return weights == nullptr ||
         (weights->type && weights->rows() == bins.rows() && weights->size() == bins.size());
}

/// With a `rank` of 2, each row is counted. `zeros` is numpy.zeros. Returns None if the engine is
/// to take the call, as it takes any error.
nb::object bincount_directly(nb::handle values, nb::handle weights, std::int64_t least_length,
                             int rank, const nb::callable& zeros) {
  const Rows bins(values, rank);
  std::optional<Rows> opened;
  const Rows* const weighing = weights.is_none() ? nullptr : &opened.emplace(weights, rank);
  if (!are_countable(bins, weighing, rank == 1 ? most_values : most_values_in_rows))
    return nb::none();
  const std::size_t rows = bins.rows();
  const bool is_long = bins.size() > most_few_values;
  if (is_long && greatest_of(bins, bins.size() / 64) < bins.size() / 2) return nb::none();

  const auto run = [is_long](const auto& work) {
    if (!is_long) return work();
    const WithoutGil released;
    return work();
  };
  const std::uint64_t last = run([&] { return greatest_of(bins, 1); });
  const std::uint64_t most_bins = max_bins / rows;
  if (last >= most_bins || least_length < 0 || std::cmp_greater(least_length, most_bins))
    return nb::none();
  const std::uint64_t length = std::max(last + 1, static_cast<std::uint64_t>(least_length));
  const auto count_as = [&]<class Sum>(Sum, const char* dtype) -> nb::object {
    nb::object sums = rank == 1 ? zeros(length, dtype) : zeros(nb::make_tuple(rows, length), dtype);
    auto* const data = static_cast<Sum*>(buffer_of(sums));
    return run([&] { return add_up_rows(bins, weighing, data, length); }) ? sums : nb::none();
  };
  if (weighing && core::is_floating(*weighing->type)) return count_as(double{}, "d");
  return weighing && weighing->type == SampleType::u64 ? count_as(std::uint64_t{}, "L")
                                                       : count_as(std::int64_t{}, "l");
}

}  // namespace

void bind_bincount(nb::module_& module) {
  using nb::literals::operator""_a;
  module.def("bincount_directly", bincount_directly, "values"_a, "weights"_a.none(),
             "least_length"_a, "rank"_a, "zeros"_a);
}

}  // namespace cohist::python
