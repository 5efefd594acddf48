#pragma once

#include <cstdint>
#include <functional>
#include <numeric>
#include <span>
#include <vector>

#include "cohist/records.hpp"

namespace cohist::query {

/// A part of a query's input that is in memory at one time.
struct Block {
  Records records;

  /// If it has only some rows of a batch, the index of its first in each of those dimensions.
  std::vector<std::uint64_t> first_row{};

  std::size_t first_columns_masks = 0;  ///< so many of `records.skip` are its own missing elements
  std::size_t channel = 0;              ///< of a file
  bool is_all_of_channel = false;       ///< and it lies in memory, so a query may see it whole
};

using TakeBlock = std::function<void(const Block&)>;

[[nodiscard]] inline std::uint64_t elements_in(std::span<const std::uint64_t> shape) {
  return std::reduce(shape.begin(), shape.end(), std::uint64_t{1}, std::multiplies{});
}

[[nodiscard]] inline std::uint64_t records_in(const Records& records) {
  return records.columns.empty() ? 0 : elements_in(records.columns.front().shape);
}

/// Calls visit(Array&) for each column, mask and array of weights.
template <class AnyRecords, class Visit>
void for_each_array(AnyRecords& records, const Visit& visit) {
  for (auto* const arrays : {&records.columns, &records.keep, &records.skip}) {
    for (auto& array : *arrays) visit(array);
  }
  if (records.weights) visit(*records.weights);
}

/// In bytes, also where the array leaves them out.
[[nodiscard]] inline std::vector<std::int64_t> strides_of(const Array& array) {
  if (!array.strides.empty()) return array.strides;
  std::vector<std::int64_t> strides(array.shape.size());
  std::exclusive_scan(array.shape.rbegin(), array.shape.rend(), strides.rbegin(),
                      size_of(array.type), std::multiplies{});
  return strides;
}

/// Takes one index of each dimension along which all the arrays are broadcast.
inline void skip_repeats(Records& records) {
  for (std::size_t at = 0; at < records.columns.front().shape.size(); ++at) {
    bool repeats = true;
    for_each_array(records, [&](const Array& array) {
      repeats = repeats && at < array.strides.size() && array.strides[at] == 0 &&
                at < array.shape.size() && array.shape[at] > 1;
    });
    if (repeats) for_each_array(records, [at](Array& array) { array.shape[at] = 1; });
  }
}

}  // namespace cohist::query
