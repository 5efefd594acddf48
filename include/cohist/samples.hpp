#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <string_view>
#include <type_traits>

namespace cohist {

enum class SampleType : std::uint8_t { u8, i8, u16, i16, u32, i32, u64, i64, f16, bf16, f32, f64 };

/// Bytes in one sample.
[[nodiscard]] std::size_t size_of(SampleType type) noexcept;

/// "u8", "bf16" and so on.
[[nodiscard]] std::string_view name_of(SampleType type) noexcept;

/// A view of contiguous samples, at any alignment, in pageable, pinned or device memory.
struct Samples {
  const void* data = nullptr;
  std::uint64_t count = 0;
  SampleType type = SampleType::u8;
  std::endian byte_order = std::endian::native;
};

/// Views `count` integers, floats or doubles. For f16 and bf16, fill in a Samples yourself.
template <class T>
[[nodiscard]] Samples samples(const T* data, std::uint64_t count) noexcept {
  static_assert(std::is_arithmetic_v<T> && sizeof(T) <= 8,
                "samples are integers, floats or doubles");
  using enum SampleType;
  if constexpr (std::is_floating_point_v<T>) {
    return {data, count, sizeof(T) == 4 ? f32 : f64};
  } else if constexpr (sizeof(T) == 1) {
    return {data, count, std::is_signed_v<T> ? i8 : u8};
  } else if constexpr (sizeof(T) == 2) {
    return {data, count, std::is_signed_v<T> ? i16 : u16};
  } else if constexpr (sizeof(T) == 4) {
    return {data, count, std::is_signed_v<T> ? i32 : u32};
  } else {
    return {data, count, std::is_signed_v<T> ? i64 : u64};
  }
}

/// Views a vector, array or span.
template <class Contiguous>
[[nodiscard]] Samples samples(const Contiguous& values) noexcept {
  return samples(std::data(values), std::size(values));
}

}  // namespace cohist
