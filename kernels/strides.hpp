// Where the elements of strided arrays lie, the same on the CPU and the GPU.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "cohist/samples.hpp"
#include "support/portable.hpp"

namespace cohist::kernels {

/// The most dimensions, after those that follow each other in memory are merged.
inline constexpr unsigned max_rank = 32;

/// Divides numbers below 2^63 by multiplying, since a GPU has no divider.
class Divisor {
 public:
  Divisor() = default;
  explicit Divisor(std::uint64_t value) : value_(value), reciprocal_(~std::uint64_t{0} / value) {}

  [[nodiscard]] COHIST_PORTABLE std::uint64_t value() const { return value_; }

  [[nodiscard]] COHIST_PORTABLE std::uint64_t quotient(std::uint64_t dividend) const {
#ifdef __CUDA_ARCH__
    const std::uint64_t least = __umul64hi(dividend, reciprocal_);
#else
    __extension__ using Wide = unsigned __int128;
    const auto least = static_cast<std::uint64_t>(Wide{dividend} * reciprocal_ >> 64);
#endif
    return least + (dividend - least * value_ >= value_ ? 1 : 0);
  }

 private:
  std::uint64_t value_ = 1;
  std::uint64_t reciprocal_ = ~std::uint64_t{0};
};

/// The innermost dimension comes first, here and in a Shape.
using Strides = std::array<std::int64_t, max_rank>;

struct Shape {
  unsigned rank = 1;
  std::array<Divisor, max_rank> sizes{};  ///< 1 beyond the rank

  [[nodiscard]] COHIST_PORTABLE std::int64_t offset_of(std::uint64_t record,
                                                       const Strides& strides) const {
    std::int64_t offset = 0;
    COHIST_NO_UNROLL
    for (unsigned dimension = 0; dimension + 1 < rank; ++dimension) {
      const std::uint64_t outer = sizes[dimension].quotient(record);
      const std::uint64_t index = record - outer * sizes[dimension].value();
      offset += static_cast<std::int64_t>(index) * strides[dimension];
      record = outer;
    }
    return offset + static_cast<std::int64_t>(record) * strides[rank - 1];
  }
};

/// A column, a mask or the weights.
struct Operand {
  const std::byte* data = nullptr;
  std::uint32_t bytes = 1;  ///< in one element
  SampleType type = SampleType::u8;
  bool swap_bytes = false;
  bool dense = false;               ///< record i is at data + i * bytes
  bool aligned = false;             ///< every element is aligned to its size
  std::uint32_t buffer_offset = 0;  ///< where its elements begin when records are staged
  Strides strides{};
};

}  // namespace cohist::kernels
