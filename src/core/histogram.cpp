#include "cohist/histogram.hpp"

#include <algorithm>
#include <functional>
#include <numeric>
#include <utility>

#include "cohist/error.hpp"

namespace cohist {
namespace {

std::uint64_t checked_sum(std::uint64_t one, std::uint64_t other) {
  if (one + other < one) throw InvalidArgument("the counts add up to 2^64 or more");
  return one + other;
}

}  // namespace

Histogram::Histogram(Axis axis) : axis_(std::move(axis)), slots_(axis_.bins() + 3) {}

Histogram::Histogram(Axis axis, std::span<const std::uint64_t> counts, const Tallies& tallies)
    : axis_(std::move(axis)) {
  if (counts.size() != axis_.bins()) throw InvalidArgument("there must be one count for each bin");
  slots_.reserve(counts.size() + 3);
  slots_.push_back(tallies.underflow);
  slots_.insert(slots_.end(), counts.begin(), counts.end());
  slots_.insert(slots_.end(), {tallies.overflow, tallies.nan});
  std::uint64_t sum = 0;
  for (const std::uint64_t count : slots_) sum = checked_sum(sum, count);
}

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
  checked_sum(samples(), other.samples());
  std::ranges::transform(slots_, other.slots_, slots_.begin(), std::plus{});
  return *this;
}

}  // namespace cohist
