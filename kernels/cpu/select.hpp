// Finding the keys that a sort would put at some ranks, without the sort.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

#include "kernels/cpu/targets.hpp"
#include "support/portable.hpp"

namespace cohist::kernels::cpu {

/// A radix select. It cuts the range of the keys into buckets, counts those, and goes on with the
/// keys of the buckets that have a rank. So many ranks cost little more than one.
template <class Key>
class Selector {
 public:
  /// The ranks are in order. It overwrites the keys.
  void select(std::span<Key> keys, std::span<const std::uint32_t> ranks, Key* found) {
    if (room_.size() < keys.size()) room_.resize(keys.size());
    pending_.assign(
        1, {keys.data(), room_.data(), static_cast<std::uint32_t>(keys.size()), 0, ranks, found});
    while (!pending_.empty()) {
      const Part part = pending_.back();
      pending_.pop_back();
      const bool is_one_quantile = part.ranks.back() - part.ranks.front() <= 1;
      if (part.size <= few) {
        sort(part);
      } else if (is_one_quantile && sizeof(Key) <= 4 &&
                 part.size * sizeof(Key) <= most_bisected_bytes) {
        Targets<bisect>::run(part);
      } else {
        cut(part);
      }
    }
  }

 private:
  static constexpr std::uint32_t few = 12;
  static constexpr std::uint32_t most_buckets = 4096;
  static constexpr std::size_t most_bisected_bytes = 255 << 10;  // which the L2 cache holds

  static constexpr std::size_t lanes = 64 / sizeof(Key);

  struct Part {
    Key* keys;
    Key* room;  // for as many
    std::uint32_t size;
    std::uint32_t below;  // the rank of its least key
    std::span<const std::uint32_t> ranks;
    Key* found;
  };

  /// Insertion, in which a key passes all before it whatever their values, and so has no branch.
  static void sort(const Part& part) {
    Key* const keys = part.keys;
    for (std::size_t sorted = 1; sorted < part.size; ++sorted) {
      Key moving = keys[sorted];
      for (std::size_t place = sorted; place > 0; --place) {
        keys[place] = support::greater(keys[place - 1], moving);
        moving = support::lesser(keys[place - 1], moving);
      }
      keys[0] = moving;
    }
    std::ranges::transform(part.ranks, part.found,
                           [&](std::uint32_t rank) { return keys[rank - part.below]; });
  }

  static std::array<Key, 2> ends_of(const Key* keys, std::size_t size) {
    Key least = keys[0];
    Key greatest = keys[0];
    for (std::size_t index = 0; index < size; ++index) {
      least = support::lesser(least, keys[index]);
      greatest = support::greater(greatest, keys[index]);
    }
    return {least, greatest};
  }

  /// In four parts side by side, so that an addition need not wait for the last.
  static std::uint32_t count_up_to(Key last, const Key* keys, std::size_t size) {
    using Count = std::conditional_t<sizeof(Key) <= 2, std::uint16_t, std::uint32_t>;
    const auto is_in = [=](std::size_t index) { return static_cast<Count>(keys[index] <= last); };
    const std::size_t part = size / 4 / lanes * lanes;
    std::array<Count, 5> counts{};
    for (std::size_t index = 0; index < part; ++index) {
      for (std::size_t one = 0; one < 4; ++one)
        counts[one] = static_cast<Count>(counts[one] + is_in(one * part + index));
    }
    for (std::size_t index = 4 * part; index < size; ++index)
      counts[4] = static_cast<Count>(counts[4] + is_in(index));
    return std::accumulate(counts.begin(), counts.end(), 0U);
  }

  /// Halves the range until the first rank is the last of its lower part. Each step is a pass with
  /// vectors, and for few and narrow keys, a score of those cost less than counting buckets.
  static void bisect(Part part) {
    const std::uint32_t wanted = part.ranks.front() - part.below + 1;
    auto [least, greatest] = ends_of(part.keys, part.size);
    std::uint32_t up_to_greatest = part.size;
    while (least < greatest && up_to_greatest != wanted) {
      const auto middle = static_cast<Key>(least + (greatest - least) / 2);
      const std::uint32_t up_to_middle = count_up_to(middle, part.keys, part.size);
      const bool is_below = up_to_middle >= wanted;
      least = is_below ? least : static_cast<Key>(middle + 1);
      greatest = is_below ? middle : greatest;
      up_to_greatest = is_below ? up_to_middle : up_to_greatest;
    }
    // The differences of the keys on the other side wrap round, and so are greater.
    auto down = static_cast<Key>(~Key{0});
    auto up = down;
    for (const Key key : std::span(part.keys, part.size)) {
      down = support::lesser(down, static_cast<Key>(greatest - key));
      up = support::lesser(up, static_cast<Key>(key - greatest - 1));
    }
    std::ranges::transform(part.ranks, part.found, [&, border = greatest](std::uint32_t rank) {
      return static_cast<Key>(rank - part.below < up_to_greatest ? border - down : border + 1 + up);
    });
  }

  struct Cut {
    [[nodiscard]] std::size_t bucket(Key key) const {
      return static_cast<Key>(key - least) >> shift;
    }

    Key least;
    unsigned shift;
  };

  static void count(Cut cut, std::span<const Key> keys, std::uint32_t* __restrict counts) {
#pragma GCC unroll 4
    for (const Key key : keys) ++counts[cut.bucket(key)];
  }

  /// Moves those of the wanted buckets to the front, and returns how many they are.
  static std::size_t keep(Cut cut, std::span<Key> keys, const std::uint8_t* __restrict is_wanted) {
    std::size_t kept = 0;
#pragma GCC unroll 4
    for (const Key key : keys) {
      keys[kept] = key;
      kept += is_wanted[cut.bucket(key)];
    }
    return kept;
  }

  void cut(Part part) {
    const std::span keys(part.keys, part.size);
    const auto [least, greatest] = Targets<ends_of>::run(part.keys, part.size);
    if (least == greatest) return void(std::fill_n(part.found, part.ranks.size(), least));
    const auto range = static_cast<Key>(greatest - least);
    const Cut cut{least, static_cast<unsigned>(
                             std::bit_width(range / std::min(part.size / 2 + 16, most_buckets)))};
    const std::size_t buckets = cut.bucket(greatest) + 1;
    std::fill_n(counts_.begin(), buckets, 0);
    std::fill_n(is_wanted_.begin(), buckets, 0);
    Targets<count>::run(cut, keys, counts_.data());

    // The count of a wanted bucket turns into the place of its next key.
    std::uint32_t placed = 0;
    for (std::size_t bucket = 0; !part.ranks.empty(); ++bucket) {
      while (part.below + counts_[bucket] <= part.ranks.front()) part.below += counts_[bucket++];
      const std::uint32_t size = std::exchange(counts_[bucket], placed);
      std::size_t own = 1;
      while (own < part.ranks.size() && part.ranks[own] < part.below + size) ++own;
      if (cut.shift == 0) {
        std::fill_n(part.found, own, static_cast<Key>(least + bucket));
      } else {
        pending_.push_back({part.room + placed, part.keys + placed, size, part.below,
                            part.ranks.first(own), part.found});
        is_wanted_[bucket] = 1;
        placed += size;
      }
      part = {part.keys,       part.room, part.size, part.below + size, part.ranks.subspan(own),
              part.found + own};
    }
    if (placed == 0) return;
    for (const Key key : keys.first(Targets<keep>::run(cut, keys, is_wanted_.data())))
      part.room[counts_[cut.bucket(key)]++] = key;
  }

  std::vector<Key> room_;
  std::vector<Part> pending_;
  std::array<std::uint32_t, most_buckets> counts_{};
  std::array<std::uint8_t, most_buckets> is_wanted_{};
};

}  // namespace cohist::kernels::cpu
