#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <vector>

#include "support/host.hpp"
#include "support/thread_pool.hpp"
#include "support/worklist/chunk_list.hpp"

namespace cohist::support {

/// The command sets it to --threads, before any slices run. 0 is a thread for each usable core.
inline unsigned slice_threads = 0;

[[nodiscard]] inline unsigned most_slices() {
  return slice_threads > 0 ? slice_threads : usable_cores();
}

/// Calls work(Range) for equal parts of `count` items at once, on as many threads as get `least`.
template <class Work>
void for_each_slice(std::uint64_t count, std::uint64_t least, const Work& work) {
  if (count < 2 * least) return work(Range{0, count});  // finding the cores takes 50 us
  const std::uint64_t slices = std::clamp<std::uint64_t>(count / least, 1, most_slices());
  const std::uint64_t each = divide_up(count, slices);
  ThreadPool().run(static_cast<unsigned>(slices), [&](unsigned slice) {
    work(Range{lesser(slice * each, count), lesser((slice + 1) * each, count)});
  });
}

/// Sorts slices side by side, and then merges neighbours until one is left.
template <class Item, class Less = std::less<>>
void sort_in_slices(std::vector<Item>& items, const Less& less = {}) {
  constexpr std::uint64_t least = 1 << 14;
  const std::uint64_t count = items.size();
  if (count < 2 * least) return std::sort(items.begin(), items.end(), less);
  const auto at = [&](std::uint64_t index) { return items.data() + lesser(index, count); };
  const auto for_each_start = [count](std::uint64_t length, const auto& work) {
    for_each_slice(divide_up(count, length), 1, [&](Range slice) {
      for (std::uint64_t part = slice.begin; part < slice.end; ++part) work(part * length);
    });
  };
  std::uint64_t length = std::max(least, divide_up<std::uint64_t>(count, most_slices()));
  for_each_start(length,
                 [&](std::uint64_t start) { std::sort(at(start), at(start + length), less); });
  for (; length < count; length *= 2) {
    for_each_start(2 * length, [&](std::uint64_t start) {
      std::inplace_merge(at(start), at(start + length), at(start + 2 * length), less);
    });
  }
}

}  // namespace cohist::support
