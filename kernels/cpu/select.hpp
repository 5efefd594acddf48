// Selection: finding the keys that a sort would put at some ranks, without the sort.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>

#include "support/portable.hpp"

namespace cohist::kernels::cpu {

/// Moves the keys that pass the test to the front, and returns how many do. It has no branch, since
/// half of those of the usual way would be mispredicted.
template <class Key, class Test>
std::size_t partition_keys(std::span<Key> keys, const Test& passes) {
  std::size_t front = 0;
  for (Key& place : keys) {
    const Key key = place;
    place = keys[front];
    keys[front] = key;
    front += passes(key) ? 1U : 0U;
  }
  return front;
}

/// Insertion, in which a key passes all before it whatever their values. So this has no branch
/// either.
template <class Key>
void sort_few(std::span<Key> keys) {
  for (std::size_t sorted = 1; sorted < keys.size(); ++sorted) {
    Key moving = keys[sorted];
    for (std::size_t place = sorted; place > 0; --place) {
      keys[place] = support::greater(keys[place - 1], moving);
      moving = support::lesser(keys[place - 1], moving);
    }
    keys[0] = moving;
  }
}

/// Hoare's quickselect. The ranks are in order, and keys[0] has the rank `first`. After so many
/// `turns` the pivots were bad, and a sort bounds the time.
template <class Key>
// NOLINTNEXTLINE(misc-no-recursion): `turns` bounds the depth
void select(std::span<Key> keys, std::span<const std::uint32_t> ranks, std::size_t first = 0,
            unsigned turns = 48) {
  constexpr std::size_t few = 12;
  while (!ranks.empty()) {
    const std::size_t size = keys.size();
    if (size <= few) return sort_few(keys);
    if (turns-- == 0) return std::sort(keys.begin(), keys.end());
    const Key early = keys[size / 7];
    const Key middle = keys[size / 2];
    const Key late = keys[size - size / 5];
    const Key pivot =
        std::clamp(middle, support::lesser(early, late), support::greater(early, late));
    std::size_t front = partition_keys(keys, [pivot](Key key) { return key < pivot; });
    const bool pivot_is_least = front == 0;  // then all that equal it are in place at once
    if (pivot_is_least) front = partition_keys(keys, [pivot](Key key) { return key == pivot; });
    const auto in_front = static_cast<std::size_t>(
        std::ranges::count_if(ranks, [&](std::uint32_t rank) { return rank < first + front; }));
    if (!pivot_is_least) select(keys.first(front), ranks.first(in_front), first, turns);
    keys = keys.subspan(front);
    ranks = ranks.subspan(in_front);
    first += front;
  }
}

}  // namespace cohist::kernels::cpu
