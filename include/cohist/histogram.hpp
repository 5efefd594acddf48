#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "cohist/axis.hpp"

namespace cohist {

namespace core {
struct Slots;
}

inline constexpr std::size_t max_axes = 16;

/// What the bins add up, and in which type.
enum class Weights : std::uint8_t {
  none,               ///< counts, as std::uint64_t
  signed_integers,    ///< exact sums, as std::int64_t
  unsigned_integers,  ///< exact sums, as std::uint64_t
  reals,              ///< sums and sums of squares, as double
};

struct Layout {
  std::vector<Axis> axes;
  Weights weights = Weights::none;
  std::vector<std::uint64_t> batch{};  ///< the shape of an array of rows, each a histogram

  bool operator==(const Layout&) const = default;
};

/// The bins of one row, with the last axis varying fastest, and what fell outside them. On several
/// axes a sample is NaN if it is that on any, or else underflow if it is that on any.
template <class T>
struct Row {
  std::span<T> bins;
  T& underflow;
  T& overflow;
  T& nan;
};

/// 64-bit counts or sums on some axes. Every sample read is in one bin or one tally.
class Histogram {
 public:
  explicit Histogram(Axis axis);

  /// Throws InvalidArgument for more than max_axes, or more than max_bins in all rows together.
  explicit Histogram(Layout layout);

  ~Histogram() = default;
  Histogram(const Histogram& other);
  Histogram& operator=(const Histogram& other);
  Histogram(Histogram&& other) noexcept = default;
  Histogram& operator=(Histogram&& other) noexcept = default;

  [[nodiscard]] const Layout& layout() const noexcept { return layout_; }
  [[nodiscard]] const Axis& axis() const noexcept { return layout_.axes.front(); }
  [[nodiscard]] std::size_t rows() const noexcept { return rows_; }

  /// Throws InvalidArgument unless the row exists and T is the type that Weights names.
  template <class T>
  [[nodiscard]] Row<const T> row(std::size_t index = 0) const;

  /// As row(), for the sums of the squares of real weights.
  [[nodiscard]] Row<const double> squares(std::size_t index = 0) const;

  /// For restoring a histogram that was kept.
  template <class T>
  [[nodiscard]] Row<T> writable_row(std::size_t index = 0);
  [[nodiscard]] Row<double> writable_squares(std::size_t index = 0);

  // Short for the members of row<std::uint64_t>().
  [[nodiscard]] std::span<const std::uint64_t> counts() const;
  [[nodiscard]] std::uint64_t underflow() const;
  [[nodiscard]] std::uint64_t overflow() const;
  [[nodiscard]] std::uint64_t nan() const;

  /// The sum of the counts and tallies of all rows. Throws InvalidArgument if there are weights,
  /// and Overflow from 2^64.
  [[nodiscard]] std::uint64_t samples() const;

  /// The edges between which a quantile of a row lies, without its NaNs: infinite in a tally, and
  /// NaN if the row is empty. Throws InvalidArgument on several axes, or if a sum is negative.
  [[nodiscard]] std::pair<Number, Number> quantile_bounds(double q, std::size_t index = 0) const;

  /// Moves underflow into the first bin and overflow into the last. Throws InvalidArgument on
  /// several axes, and Overflow.
  void clamp();

  /// Throws InvalidArgument if the layouts differ, and Overflow. Nothing is changed then.
  Histogram& operator+=(const Histogram& other);

  /// Sums are compared by their bits.
  [[nodiscard]] bool operator==(const Histogram& other) const;

 private:
  friend struct core::Slots;

  struct Free {
    void operator()(void* memory) const noexcept;
  };

  Layout layout_;
  std::size_t rows_ = 1;
  std::size_t row_bins_ = 1;
  std::unique_ptr<void, Free> slots_;
  std::uint64_t most_samples_ = 0;  // a bound on what was added, which writable rows make unknown
};

}  // namespace cohist
