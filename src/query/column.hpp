#pragma once

#include <span>

#include "kernels/rows.hpp"
#include "src/core/sample_values.hpp"
#include "support/pages.hpp"

namespace cohist::query {

/// One result for each group, in the type in which the caller gets it. It starts as zeros.
class Column {
 public:
  Column(SampleType type, std::size_t size)
      : type_(type),
        size_(size),
        data_(support::zeroed<std::byte>(word_count() * sizeof(std::uint64_t))) {}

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

  /// Its memory as the totals of a run, with the tallies of rows at the end.
  [[nodiscard]] std::span<std::uint64_t> words() const {
    return {as<std::uint64_t>().data(), word_count()};
  }

 private:
  [[nodiscard]] std::size_t word_count() const {
    return (size_ * size_of(type_) + 7) / 8 + kernels::row_tallies;
  }

  SampleType type_;
  std::size_t size_;
  support::Zeroed<std::byte> data_;
};

}  // namespace cohist::query
