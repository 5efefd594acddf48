#include "kernels/cpu/panel.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include "kernels/cpu/targets.hpp"

namespace cohist::kernels::cpu {
namespace {

// A quarter of an L2 cache. Rows that do not interleave gain nothing from so many tiles.
constexpr std::size_t panel_bytes = std::size_t{256} << 10;

// One comparator often needs the result of the last, so several tiles take turns.
constexpr std::size_t tiles_in_turn = 4;

// A stack has more frames than the hardware's prefetcher follows.
constexpr std::size_t frames_ahead = 8;

/// The first of those that tell rows apart.
unsigned row_dimension(const RecordLayout& layout) {
  unsigned dimension = 0;
  while (dimension + 1 < layout.shape.rank && layout.row_strides[dimension] == 0) ++dimension;
  return dimension;
}

struct TileCounts {
  std::uint16_t* masked;
  std::uint16_t* nans;
};

template <class Bits>
void tile_to_keys(SortKeys order, bool swap_bytes, Bits* __restrict keys,
                  const std::uint8_t* __restrict counted, std::size_t length, TileCounts counts) {
  constexpr std::size_t lanes = Panel::vector_bytes / sizeof(Bits);
  using Count = std::conditional_t<sizeof(Bits) == 1, std::uint16_t, Bits>;
  const auto last_number = static_cast<Bits>(order.last_number);
  std::array<Count, lanes> masked{};
  std::array<Count, lanes> nans{};
  for (std::size_t index = 0; swap_bytes && index < length * lanes; ++index)
    keys[index] = byte_swapped(keys[index]);
  const auto convert = [&](const auto is_counted) {
    for (std::size_t first = 0; first < length * lanes; first += lanes) {
#pragma GCC unroll 1
      for (std::size_t lane = 0; lane < lanes; ++lane) {
        const Bits key = order.key(keys[first + lane]);
        const Bits gap = is_counted(first + lane) ? 0 : Keys<Bits>::all_bits;
        masked[lane] = static_cast<Count>(masked[lane] + (gap & 1U));
        nans[lane] = static_cast<Count>(nans[lane] + ((key & ~gap) > last_number ? 1U : 0U));
        keys[first + lane] = key | gap;
      }
    }
  };
  counted == nullptr ? convert([](std::size_t) { return true; })
                     : convert([counted](std::size_t index) { return counted[index] != 0; });
  for (std::size_t lane = 0; lane < lanes; ++lane) {
    counts.masked[lane] = static_cast<std::uint16_t>(masked[lane]);
    counts.nans[lane] = static_cast<std::uint16_t>(nans[lane]);
  }
}

template <class Bits>
void order_lanes(Bits* __restrict low, Bits* __restrict high) {
#pragma GCC unroll 1
  for (std::size_t lane = 0; lane < Panel::vector_bytes / sizeof(Bits); ++lane) {
    const Bits one = low[lane];
    const Bits other = high[lane];
    low[lane] = support::lesser(one, other);
    high[lane] = support::greater(one, other);
  }
}

template <class Bits>
void sort_tiles(Bits* keys, std::size_t tiles, std::size_t length,
                std::span<const std::array<std::uint16_t, 2>> network) {
  constexpr std::size_t lanes = Panel::vector_bytes / sizeof(Bits);
  const std::size_t step = length * lanes;
  const auto sort_some = [&](std::size_t count) {
    for (; tiles >= count; tiles -= count, keys += count * step) {
      for (const auto [low, high] : network) {
        for (std::size_t tile = 0; tile < count; ++tile)
          order_lanes(keys + tile * step + low * lanes, keys + tile * step + high * lanes);
      }
    }
  };
  sort_some(tiles_in_turn);
  sort_some(1);
}

}  // namespace

bool Panel::rows_interleave(const RecordLayout& layout) {
  const Strides& strides = layout.numbers().strides;
  return std::abs(strides[row_dimension(layout)]) < std::abs(strides[0]);
}

void Panel::start(const RecordLayout& layout, InstructionSet set) {
  layout_ = &layout;
  set_ = set;
  if (std::exchange(length_, layout.segment_records.value()) != length_) network_.clear();
  const std::size_t lanes = vector_bytes / layout.numbers().bytes;
  const std::size_t most_tiles =
      std::min(most_rows, support::divide_up(layout.segments, lanes) * lanes) / lanes;
  const std::size_t tiles = std::clamp<std::size_t>(
      panel_bytes / (rows_interleave(layout) ? 1 : 8) / vector_bytes / length_, 1, most_tiles);
  capacity_ = tiles * lanes;
  keys_.resize(tiles * length_);
  mask_.resize(layout.mask_count > 0 ? capacity_ * length_ : 0);
}

template <class Bits, std::size_t lanes>
void Panel::copy(const Operand& operand, support::Range rows, void* to) {
  const Shape& shape = layout_->shape;
  const unsigned dimension = row_dimension(*layout_);
  const std::uint64_t line = shape.sizes[dimension].value();
  const std::int64_t step = operand.strides[dimension];
  const std::size_t count = rows.size();
  const std::size_t length = length_;
  for (std::size_t row = 0; row < count;) {
    const std::size_t end = std::min(count, row + line - (rows.begin + row) % line);
    for (std::int64_t offset = shape.offset_of((rows.begin + row) * length, operand.strides);
         row < end; offset += step)
      offsets_[row++] = offset;
  }
  std::fill(&offsets_[count - 1], &offsets_[tiles_ * lanes - 1] + 1, offsets_[count - 1]);

  const auto start_of = [&, data = operand.data, stride = operand.strides[0]](std::size_t place) {
    return data + (dimension <= 1 ? static_cast<std::int64_t>(place) * stride
                                  : shape.offset_of(place, operand.strides));
  };
  auto* const tiles = static_cast<Bits*>(to);
  std::uint64_t scattered = 0;  // a bit for each tile whose rows are not side by side
  for (std::size_t tile = 0; tile < tiles_; ++tile) {
    const std::int64_t* const own = &offsets_[tile * lanes];
    std::int64_t apart = 0;
    for (std::size_t lane = 0; lane < lanes; ++lane)
      apart |= own[lane] - own[0] - static_cast<std::int64_t>(lane * sizeof(Bits));
    if (apart == 0) continue;
    scattered |= std::uint64_t{1} << tile;
    for (std::size_t place = 0; place < length; ++place) {
      const std::byte* const start = start_of(place);
      Bits* const vector = tiles + (tile * length + place) * lanes;
#pragma GCC unroll 8
      for (std::size_t lane = 0; lane < lanes; ++lane)
        vector[lane] = load<Bits>(start + own[lane], 0);
    }
  }
  if (std::cmp_equal(std::popcount(scattered), tiles_)) return;
  for (std::size_t place = 0; place < length; ++place) {
    const std::byte* const start = start_of(place);
    const std::byte* const ahead =
        place + frames_ahead < length
            ? start_of(place + frames_ahead)
            : start_of((place + frames_ahead) % length) + count * sizeof(Bits);
    for (std::size_t tile = 0, end = tiles_; tile < end; ++tile) {
      if ((scattered >> tile & 1) != 0) continue;
      __builtin_prefetch(ahead + offsets_[tile * lanes], 0, 2);
      std::memcpy(tiles + (tile * length + place) * lanes, start + offsets_[tile * lanes],
                  lanes * sizeof(Bits));
    }
  }
}

void Panel::read(support::Range rows) {
  const RecordLayout& layout = *layout_;
  const Operand& values = layout.numbers();
  with_bits_of(values.bytes, [&]<class Bits>(Bits) {
    constexpr std::size_t lanes = vector_bytes / sizeof(Bits);
    tiles_ = support::divide_up(rows.size(), lanes);
    counted_.assign(mask_.size(), 1);
    for (unsigned mask = 0; mask < layout.mask_count; ++mask) {
      copy<std::uint8_t, lanes>(layout.mask(mask), rows, mask_.data());
      std::ranges::transform(
          mask_, counted_, counted_.begin(),
          [keeps = layout.mask_keeps[mask]](std::uint8_t byte, std::uint8_t was) {
            return (byte != 0) == keeps ? was : std::uint8_t{0};
          });
    }
    copy<Bits, lanes>(values, rows, keys_.data());
    for (std::size_t tile = 0; tile < tiles_; ++tile) {
      Targets<tile_to_keys<Bits>>::pick(set_)(
          layout.values.keys, values.swap_bytes, reinterpret_cast<Bits*>(&keys_[tile * length_]),
          counted_.empty() ? nullptr : &counted_[tile * length_ * lanes], length_,
          {&masked[tile * lanes], &nans[tile * lanes]});
    }
  });
}

/// Batcher's odd-even merge of two sorted halves, without the places beyond the row's end.
void Panel::add_merge(std::size_t first, std::size_t size) {
  for (std::size_t step = size / 2; step > 0; step /= 2) {
    for (std::size_t low = 0; low + step < size && first + low + step < length_; ++low) {
      if (step == size / 2 || (low & step) != 0) {
        network_.push_back({static_cast<std::uint16_t>(first + low),
                            static_cast<std::uint16_t>(first + low + step)});
      }
    }
  }
}

void Panel::sort() {
  // Each merge comes as soon as its halves are sorted, while those are still in the L1 cache.
  for (std::size_t end = network_.empty() ? 2 : ~0U; end <= std::bit_ceil(length_); end += 2) {
    for (std::size_t size = 2; end % size == 0; size *= 2) add_merge(end - size, size);
  }
  with_bits_of(layout_->numbers().bytes, [&]<class Bits>(Bits) {
    Targets<sort_tiles<Bits>>::pick(set_)(reinterpret_cast<Bits*>(keys_.data()), tiles_, length_,
                                          network_);
  });
}

}  // namespace cohist::kernels::cpu
