#include "cohist/histogram.hpp"

#include <algorithm>
#include <functional>
#include <numeric>
#include <utility>

#include "cohist/error.hpp"

namespace cohist {

Histogram::Histogram(Axis axis) : axis_(std::move(axis)), slots_(axis_.bins() + 3) {}

std::span<const std::uint64_t> Histogram::counts() const noexcept {
  return std::span(slots_).subspan(1, axis_.bins());
}

std::uint64_t Histogram::underflow() const noexcept {
  return slots_.front();
}

std::uint64_t Histogram::overflow() const noexcept {
  return slots_[axis_.bins() + 1];
}

std::uint64_t Histogram::nan() const noexcept {
  return slots_.back();
}

std::uint64_t Histogram::samples() const noexcept {
  return std::reduce(slots_.begin(), slots_.end());
}

void Histogram::clamp() noexcept {
  slots_[1] += std::exchange(slots_[0], 0);
  slots_[axis_.bins()] += std::exchange(slots_[axis_.bins() + 1], 0);
}

Histogram& Histogram::operator+=(const Histogram& other) {
  if (axis_ != other.axis_) throw InvalidArgument("cannot add histograms whose axes differ");
  std::ranges::transform(slots_, other.slots_, slots_.begin(), std::plus{});
  return *this;
}

}  // namespace cohist
