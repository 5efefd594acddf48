#include "src/experiment/reference.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <tuple>
#include <utility>

#include "src/core/sample_values.hpp"

namespace cohist::experiment {
namespace {

std::uint64_t bits_at(const Samples& samples, std::size_t size, std::uint64_t index) {
  const auto* const bytes = static_cast<const unsigned char*>(samples.data) + index * size;
  std::uint64_t bits = 0;
  for (std::size_t byte = 0; byte < size; ++byte) {
    bits = bits << 8 | bytes[samples.byte_order == std::endian::big ? byte : size - 1 - byte];
  }
  return bits;
}

std::string mismatch(std::string_view where, std::uint64_t got, std::uint64_t wanted) {
  return fmt::format("{} is {}, but a serial count gives {}", where, got, wanted);
}

}  // namespace

Number value_at(const Samples& samples, std::uint64_t index) {
  return core::value_of(samples.type, bits_at(samples, size_of(samples.type), index));
}

Reference::Reference(Axis axis) : axis_(std::move(axis)), counts_(axis_.bins()) {
  if (axis_.bins() > std::size_t{1} << 21) return;
  for (std::size_t index = 0; index <= axis_.bins(); ++index) edges_.push_back(axis_.edge(index));
}

void Reference::add(const Samples& samples, std::uint64_t times) {
  const std::size_t size = size_of(samples.type);
  if (size > 2) {
    for (std::uint64_t index = 0; index < samples.count; ++index) {
      add(value_at(samples, index), times);
    }
    return;
  }
  // Narrow types have few values, and one search for each of those is enough.
  std::vector<std::uint64_t> seen(std::size_t{1} << 8 * size);
  for (std::uint64_t index = 0; index < samples.count; ++index)
    ++seen[bits_at(samples, size, index)];
  for (std::size_t bits = 0; bits < seen.size(); ++bits) {
    if (seen[bits] > 0) add(core::value_of(samples.type, bits), seen[bits] * times);
  }
}

Number Reference::edge(std::size_t index) const {
  return edges_.empty() ? axis_.edge(index) : edges_[index];
}

std::size_t Reference::slot_of(Number value) const {
  const Number top = edge(counts_.size());
  if (std::isnan(value)) return counts_.size() + 2;
  if (value < edge(0)) return 0;
  if (value > top || (value == top && !axis_.includes_upper_edge())) return counts_.size() + 1;
  std::size_t bin = 0;
  for (std::size_t end = counts_.size(); end - bin > 1;) {
    const std::size_t middle = (bin + end) / 2;
    (edge(middle) <= value ? bin : end) = middle;
  }
  return bin + 1;
}

void Reference::add(Number value, std::uint64_t times) {
  const std::size_t slot = slot_of(value);
  if (slot > counts_.size()) {
    (slot == counts_.size() + 1 ? overflow_ : nan_) += times;
  } else {
    (slot == 0 ? underflow_ : counts_[slot - 1]) += times;
  }
}

Reference& Reference::operator+=(const Reference& other) {
  for (std::size_t bin = 0; bin < counts_.size(); ++bin) counts_[bin] += other.counts_[bin];
  underflow_ += other.underflow_;
  overflow_ += other.overflow_;
  nan_ += other.nan_;
  return *this;
}

std::optional<std::string> Reference::difference(const Histogram& histogram,
                                                 std::uint64_t times) const {
  const std::span got = histogram.counts();
  for (std::size_t bin = 0; bin < counts_.size(); ++bin) {
    if (got[bin] == counts_[bin] * times) continue;
    return mismatch(fmt::format("bin {}", bin), got[bin], counts_[bin] * times);
  }
  for (const auto& [name, tally, wanted] :
       {std::tuple("underflow", histogram.underflow(), underflow_),
        std::tuple("overflow", histogram.overflow(), overflow_),
        std::tuple("NaN", histogram.nan(), nan_)}) {
    if (tally != wanted * times) return mismatch(name, tally, wanted * times);
  }
  return std::nullopt;
}

}  // namespace cohist::experiment
