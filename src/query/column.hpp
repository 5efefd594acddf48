#pragma once

#include <span>

#include "src/core/sample_values.hpp"
#include "support/pages.hpp"

namespace cohist::query {

/// One result for each group, in the type in which the caller gets it. It starts as zeros.
class Column {
 public:
  Column(SampleType type, std::size_t size)
      : type_(type), size_(size), data_(support::zeroed<std::byte>(size * size_of(type))) {}

  [[nodiscard]] SampleType type() const { return type_; }
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] std::span<std::byte> bytes() const { return {data_.get(), size_ * size_of(type_)}; }

  /// T is the column's type.
  template <class T>
  [[nodiscard]] std::span<T> as() const {
    return {reinterpret_cast<T*>(data_.get()), size_};
  }

  [[nodiscard]] Number at(std::size_t index) const {
    return core::with_bits_of(
        type_, [&]<class Bits>(Bits) { return core::value_of(type_, as<Bits>()[index]); });
  }

  void set(std::size_t index, Number value) {
    core::with_bits_of(type_, [&]<class Bits>(Bits) {
      as<Bits>()[index] = static_cast<Bits>(core::bits_of(type_, value));
    });
  }

 private:
  SampleType type_;
  std::size_t size_;
  support::Zeroed<std::byte> data_;
};

}  // namespace cohist::query
