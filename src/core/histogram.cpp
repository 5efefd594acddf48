#include "cohist/histogram.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <string>
#include <type_traits>
#include <utility>

#include "cohist/error.hpp"
#include "src/core/slots.hpp"
#include "support/pages.hpp"

namespace cohist {

void core::refuse_overflow(Weights weights) {
  if (weights == Weights::none) throw Overflow("the counts add up to 2^64 or more");
  throw Overflow(std::string("a sum of integer weights does not fit ") +
                 (weights == Weights::signed_integers ? "a signed" : "an unsigned") +
                 " 64-bit integer; use floating-point weights");
}

namespace {

using core::Slots;

void check_size(const Layout& layout) {
  if (layout.axes.empty() || layout.axes.size() > max_axes) {
    throw InvalidArgument("a histogram has 1 to " + std::to_string(max_axes) + " axes, not " +
                          std::to_string(layout.axes.size()));
  }
  if (layout.weights > Weights::reals) throw InvalidArgument("the weights are not a Weights");
  std::vector<std::uint64_t> factors = layout.batch;
  for (const Axis& axis : layout.axes) factors.push_back(axis.bins());
  double bins = 1;
  for (const std::uint64_t factor : factors) bins *= std::max(static_cast<double>(factor), 1.0);
  if (bins <= max_bins) return;
  std::string product;
  for (const std::uint64_t factor : factors) {
    product.append(product.empty() ? "" : " x ").append(std::to_string(factor));
  }
  throw InvalidArgument(product + " bins are too many: the limit is " + std::to_string(max_bins) +
                        " (2^27) in all");
}

template <class T>
bool holds(Weights weights) {
  if constexpr (std::is_same_v<T, double>) return weights == Weights::reals;
  if constexpr (std::is_same_v<T, std::int64_t>) return weights == Weights::signed_integers;
  return weights == Weights::none || weights == Weights::unsigned_integers;
}

template <class T>
Row<T> row_in(const Slots& slots, std::size_t index, std::size_t first_row = 0) {
  if (!holds<std::remove_const_t<T>>(slots.weights)) {
    throw InvalidArgument("the histogram's Weights are summed in another type");
  }
  if (index >= slots.rows) {
    throw InvalidArgument("there is no row " + std::to_string(index) + " among " +
                          std::to_string(slots.rows));
  }
  const std::span row = slots.as<T>().subspan((first_row + index) * slots.row_slots);
  const std::size_t bins = slots.row_slots - core::slots_beside_bins;
  return {row.subspan(1, bins), row[0], row[bins + 1], row[bins + 2]};
}

template <class T>
T checked_sum(T one, T other, Weights weights) {
  if constexpr (std::is_integral_v<T>) {
    if (__builtin_add_overflow(one, other, &one)) core::refuse_overflow(weights);
    return one;
  } else {
    return one + other;
  }
}

std::uint64_t saturating_sum(std::uint64_t one, std::uint64_t other) {
  return __builtin_add_overflow(one, other, &one) ? ~std::uint64_t{0} : one;
}

/// Calls `function` with the slots in their own type.
template <class Function>
void with_values(const Slots& slots, const Function& function) {
  if (holds<double>(slots.weights)) return function(slots.as<double>());
  if (holds<std::int64_t>(slots.weights)) return function(slots.as<std::int64_t>());
  function(slots.as<std::uint64_t>());
}

}  // namespace

Slots::Slots(void* device_memory, const Layout& layout)
    : data(device_memory),
      weights(layout.weights),
      rows(1),
      row_slots(1),
      are_zero(true),
      has_squares(false),
      are_on_device(true) {
  check_size(layout);
  for (const std::uint64_t size : layout.batch) rows *= size;
  for (const Axis& axis : layout.axes) row_slots *= axis.bins();
  row_slots += slots_beside_bins;
}

Slots Slots::for_adding(Histogram& histogram, std::uint64_t samples) {
  const Slots slots(histogram);
  histogram.most_samples_ = saturating_sum(histogram.most_samples_, samples);
  if (histogram.most_samples_ == ~std::uint64_t{0} && slots.weights == Weights::none) {
    checked_sum(histogram.samples(), samples, Weights::none);
  }
  return slots;
}

void Slots::assign(Histogram& histogram, std::span<const std::uint64_t> words) {
  const Slots slots(histogram);
  if (words.size() != slots.words()) throw InvalidArgument("the counts do not match the bins");
  std::ranges::copy(words, slots.as<std::uint64_t>().begin());
  histogram.most_samples_ = 0;
  for (const std::uint64_t word : words)
    histogram.most_samples_ = saturating_sum(histogram.most_samples_, word);
}

void Histogram::Free::operator()(void* memory) const noexcept {
  std::free(memory);
}

Histogram::Histogram(Axis axis) : Histogram(Layout{{std::move(axis)}}) {}

Histogram::Histogram(Layout layout) : layout_(std::move(layout)) {
  check_size(layout_);
  for (const std::uint64_t size : layout_.batch) rows_ *= size;
  for (const Axis& axis : layout_.axes) row_bins_ *= axis.bins();
  slots_.reset(support::allocate_zeroed(Slots(*this).words() * sizeof(std::uint64_t)));
}

Histogram::Histogram(const Histogram& other) : Histogram(other.layout_) {
  if (other.most_samples_ == 0) return;
  most_samples_ = other.most_samples_;
  const Slots own(*this);
  std::memcpy(own.data, other.slots_.get(), own.words() * sizeof(std::uint64_t));
}

Histogram& Histogram::operator=(const Histogram& other) {
  if (this != &other) *this = Histogram(other);
  return *this;
}

template <class T>
Row<const T> Histogram::row(std::size_t index) const {
  return row_in<const T>(Slots(*this), index);
}

template <class T>
Row<T> Histogram::writable_row(std::size_t index) {
  return row_in<T>(Slots::for_writing(*this), index);
}

template Row<const std::uint64_t> Histogram::row(std::size_t) const;
template Row<const std::int64_t> Histogram::row(std::size_t) const;
template Row<const double> Histogram::row(std::size_t) const;
template Row<std::uint64_t> Histogram::writable_row(std::size_t);
template Row<std::int64_t> Histogram::writable_row(std::size_t);
template Row<double> Histogram::writable_row(std::size_t);

Row<const double> Histogram::squares(std::size_t index) const {
  return row_in<const double>(Slots(*this), index, rows_);
}

Row<double> Histogram::writable_squares(std::size_t index) {
  return row_in<double>(Slots::for_writing(*this), index, rows_);
}

std::span<const std::uint64_t> Histogram::counts() const {
  return row<std::uint64_t>().bins;
}

std::uint64_t Histogram::underflow() const {
  return row<std::uint64_t>().underflow;
}

std::uint64_t Histogram::overflow() const {
  return row<std::uint64_t>().overflow;
}

std::uint64_t Histogram::nan() const {
  return row<std::uint64_t>().nan;
}

std::uint64_t Histogram::samples() const {
  if (layout_.weights != Weights::none) {
    throw InvalidArgument("a weighted histogram does not know how many samples it has");
  }
  std::uint64_t sum = 0;
  const std::span counts = Slots(*this).as<const std::uint64_t>();
  for (const std::uint64_t count : counts) sum = checked_sum(sum, count, Weights::none);
  return sum;
}

void Histogram::clamp() {
  if (layout_.axes.size() > 1) {
    throw InvalidArgument("only one axis can be clamped; give several infinite outer edges");
  }
  Histogram clamped = *this;
  const Slots slots = Slots::for_writing(clamped);
  with_values(slots, [&](auto values) {
    for (std::size_t first = 0; first < values.size(); first += slots.row_slots) {
      const std::span row = values.subspan(first);
      row[1] = checked_sum(row[1], std::exchange(row[0], 0), slots.weights);
      row[row_bins_] =
          checked_sum(row[row_bins_], std::exchange(row[row_bins_ + 1], 0), slots.weights);
    }
  });
  std::memcpy(slots_.get(), slots.data, slots.words() * sizeof(std::uint64_t));
}

Histogram& Histogram::operator+=(const Histogram& other) {
  const auto require = [](bool same, const char* what) {
    if (!same)
      throw InvalidArgument(std::string("cannot add histograms whose ") + what + " differ");
  };
  require(layout_.axes == other.layout_.axes, "axes");
  require(layout_.batch == other.layout_.batch, "batch shapes");
  require(layout_.weights == other.layout_.weights, "kinds of weights");
  if (layout_.weights == Weights::none) checked_sum(samples(), other.samples(), Weights::none);
  most_samples_ = saturating_sum(most_samples_, other.most_samples_);
  with_values(Slots(*this), [&]<class T>(std::span<T> own) {
    const std::span added = Slots(other).as<const T>();
    for (std::size_t slot = 0; slot < own.size(); ++slot) {
      checked_sum(own[slot], added[slot], layout_.weights);
    }
    std::ranges::transform(own, added, own.begin(), std::plus{});
  });
  return *this;
}

bool Histogram::operator==(const Histogram& other) const {
  return layout_ == other.layout_ && std::memcmp(slots_.get(), other.slots_.get(),
                                                 Slots(*this).words() * sizeof(std::uint64_t)) == 0;
}

}  // namespace cohist
