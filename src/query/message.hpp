// A query's state as 64-bit words, for another thread or process of the same cohist. It is no
// format for files.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "src/core/exact_sums.hpp"
#include "support/require.hpp"

namespace cohist::query {

using Message = std::vector<std::uint64_t>;

/// Appends the cells that are not all zero, in runs, so that a small block makes a small message.
inline void put_cells(Message& message, std::span<const std::uint64_t> words,
                      std::size_t cell_words) {
  const std::size_t step = 16 * cell_words;
  const auto is_zero = [&](std::size_t first) {
    const std::span some = words.subspan(first, std::min(step, words.size() - first));
    return std::ranges::all_of(some, [](std::uint64_t word) { return word == 0; });
  };
  message.push_back(words.size());
  for (std::size_t first = 0; first < words.size(); first += step) {
    if (is_zero(first)) continue;
    std::size_t end = first + step;
    while (end < words.size() && !is_zero(end)) end += step;
    const std::span run = words.subspan(first, std::min(end, words.size()) - first);
    message.insert(message.end(), {run.size(), first});
    message.insert(message.end(), run.begin(), run.end());
    first = end;
  }
  message.push_back(0);
}

/// Throws InvalidArgument where the message is not what the reader expects.
class MessageReader {
 public:
  explicit MessageReader(std::span<const std::uint64_t> words) : rest_(words) {}

  static void expect(bool holds) {
    support::require(holds, "the partial results of two blocks do not fit together");
  }

  [[nodiscard]] std::span<const std::uint64_t> next(std::size_t count) {
    expect(count <= rest_.size());
    const std::span taken = rest_.first(count);
    rest_ = rest_.subspan(count);
    return taken;
  }
  [[nodiscard]] std::uint64_t next() { return next(1).front(); }

  /// Calls add(first word, run of whole cells) for what put_cells() made of so many words.
  template <class Add>
  void take_cells(std::size_t words, std::size_t cell_words, const Add& add) {
    expect(next() == words);
    while (const std::uint64_t size = next()) {
      const std::uint64_t first = next();
      expect(first <= words && size <= words - first && size % cell_words == 0);
      add(first, next(size));
    }
  }

 private:
  std::span<const std::uint64_t> rest_;
};

inline void put_sums(Message& message, const core::ExactSums& sums) {
  message.push_back(sums.cells());
  sums.for_each_sum([&](int unit, std::size_t cell, const std::uint64_t* words) {
    message.push_back(std::uint64_t{static_cast<std::uint32_t>(unit)} << 32 | (cell + 1));
    message.insert(message.end(), words, words + sums.cell_words());
  });
  message.push_back(0);
}

inline void take_sums(MessageReader& message, core::ExactSums& sums) {
  MessageReader::expect(message.next() == sums.cells());
  while (const std::uint64_t head = message.next()) {
    const auto unit = static_cast<int>(head >> 32);
    const std::size_t cell = static_cast<std::uint32_t>(head - 1);
    MessageReader::expect(cell < sums.cells() &&
                          (unit == sums.special_unit || (unit > -1120 && unit < 1040)));
    sums.add(unit, cell, message.next(sums.cell_words()).data());
  }
}

inline void put_number(Message& message, const core::ExactNumber& number) {
  const auto [words, unit] = number.value();
  message.push_back(std::uint64_t{static_cast<std::uint32_t>(unit)} << 32 | words.size());
  message.insert(message.end(), words.begin(), words.end());
}

/// A part of a sum of doubles.
inline core::ExactNumber take_number(MessageReader& message) {
  const std::uint64_t head = message.next();
  const std::int64_t unit = static_cast<int>(head >> 32);
  const auto words = static_cast<std::uint32_t>(head);
  MessageReader::expect(unit > -2400 && unit + 64 * std::int64_t{words} < 1400);
  return core::ExactNumber({message.next(words), static_cast<int>(unit)});
}

}  // namespace cohist::query
