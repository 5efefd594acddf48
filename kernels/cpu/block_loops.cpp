#include "kernels/cpu/block_loops.hpp"

#include <array>
#include <cstring>

#include "kernels/cpu/targets.hpp"

namespace cohist::kernels::cpu {
namespace {

// One doubtful guess has its whole group done again, and each group ends in a test of a vector.
// About one float in 5,000 is doubtful at 1,024 bins, so this size keeps both costs to a few %.
constexpr std::size_t group_samples = 128;

// After so many doubtful groups, the rest of a block is not worth a guess.
constexpr unsigned doubtful_in_a_row = 2;

template <class Bits>
void swap_bytes(const std::byte* __restrict samples, std::size_t count,
                std::byte* __restrict swapped) {
  for (std::size_t index = 0; index < count; ++index) {
    const Bits bits = byte_swapped(load<Bits>(samples, index));
    std::memcpy(swapped + index * sizeof bits, &bits, sizeof bits);
  }
}

template <class Binner>
void exact_cells(const Binner& binner, const std::byte* __restrict samples, std::size_t count,
                 Cell* __restrict cells) {
  for (std::size_t index = 0; index < count; ++index) {
    cells[index] = binner.cell(load<typename Binner::Bits>(samples, index));
  }
}

/// ScaleBinner::cell() a stage at a time, so that all but the lookups is vectorised. Data with many
/// samples on an edge, such as whole numbers stored as floats, comes here for every group.
template <class Ruler>
void exact_cells(const ScaleBinner<Ruler>& binner, const std::byte* __restrict samples,
                 std::size_t count, Cell* __restrict cells) {
  using Bits = typename Ruler::Bits;
  std::array<Cell, group_samples> edges;
  std::array<Bits, group_samples> keys;
  for (std::size_t index = 0; index < count; ++index) {
    const Bits bits = load<Bits>(samples, index);
    const auto near = binner.guess(bits);
    const bool is_doubtful = binner.is_doubtful(near.risk);
    cells[index] = near.cell;
    edges[index] = is_doubtful ? near.cell - 1 : 0;
    keys[index] = binner.keys.key(bits) | (is_doubtful ? 0 : ~Bits{0});  // under no threshold
  }
  for (std::size_t index = 0; index < count; ++index)
    cells[index] -= Cell{keys[index] < binner.thresholds[edges[index]]};
}

void exact_cells(const ShortFloatBinner& binner, const std::byte* __restrict samples,
                 std::size_t count, Cell* __restrict cells) {
  std::array<std::uint32_t, group_samples> wide;
  for (std::size_t index = 0; index < count; ++index)
    wide[index] = binner.widened(load<std::uint16_t>(samples, index));
  exact_cells(static_cast<const ShortFloatBinner::Wide&>(binner),
              reinterpret_cast<const std::byte*>(wide.data()), count, cells);
}

/// SearchBinner::cell() a stage at a time, so that all but the lookups is vectorised.
template <class Bits>
void exact_cells(const SearchBinner<Bits>& binner, const std::byte* __restrict samples,
                 std::size_t count, Cell* __restrict cells) {
  std::array<Bits, group_samples> keys;
  for (std::size_t index = 0; index < count; ++index) {
    keys[index] = binner.keys.key(load<Bits>(samples, index));
    cells[index] = binner.entry(load<Bits>(samples, index));
  }
  for (std::size_t index = 0; index < count; ++index) cells[index] = binner.guide[cells[index]];
  for (Cell step = binner.first_step; step > 0; step /= 2) {
    for (std::size_t index = 0; index < count; ++index) {
      cells[index] = binner.advance(cells[index], step, keys[index]);
    }
  }
  for (std::size_t index = 0; index < count; ++index) {
    cells[index] = binner.keys.is_number(keys[index]) ? cells[index] : binner.nan_cell;
  }
}

template <class Binner>
bool guess_group(const Binner& binner, const std::byte* __restrict samples,
                 Cell* __restrict cells) {
  if constexpr (Guessing<Binner>) {
    typename Binner::Risk risk = 0;
    for (std::size_t index = 0; index < group_samples; ++index) {
      const auto guess = binner.guess(load<typename Binner::Bits>(samples, index));
      cells[index] = guess.cell;
      risk = support::greater(risk, guess.risk);
    }
    return !binner.is_doubtful(risk);
  }
  return false;
}

template <class Binner>
void to_cells(const AnyBinner& any, const std::byte* samples, std::size_t count, Cell* cells,
              Prefetcher ahead) {
  const Binner binner = *std::get_if<Binner>(&any);
  constexpr std::size_t group_bytes = group_samples * sizeof(typename Binner::Bits);
  for (unsigned doubtful = 0; count >= group_samples; count -= group_samples) {
    ahead.pass(group_samples);
    if (doubtful < doubtful_in_a_row && guess_group(binner, samples, cells)) {
      doubtful = 0;
    } else {
      exact_cells(binner, samples, group_samples, cells);
      ++doubtful;
    }
    samples += group_bytes;
    cells += group_samples;
  }
  exact_cells(binner, samples, count, cells);
}

template <class Binner>
std::size_t to_bytes(const AnyBinner& any, const std::byte* __restrict samples, std::size_t count,
                     std::byte* __restrict bytes, Prefetcher ahead) {
  using Bits = typename Binner::Bits;
  const Binner binner = *std::get_if<Binner>(&any);
  std::size_t done = 0;
  for (; done + group_samples <= count; done += group_samples) {
    ahead.pass(group_samples);
    typename Binner::Risk risk = 0;
    Cell any_bits = 0;
    for (std::size_t index = done; index < done + group_samples; ++index) {
      const auto guess = binner.guess(load<Bits>(samples, index));
      bytes[index] = static_cast<std::byte>(guess.cell - 1);
      risk = support::greater(risk, guess.risk);
      any_bits |= guess.cell - 1;
    }
    if (binner.is_doubtful(risk) || any_bits > 0xff) break;
  }
  return done;
}

/// `cells` is volatile so that each is loaded, which is quicker than taking it out of a vector.
void increment_strip(std::uint32_t* counters, const volatile Cell* cells) {
#pragma GCC unroll 2
  for (std::size_t first = 0; first < Copies::strip_samples; first += 8) {
    std::array<std::size_t, 8> batch{};
#pragma GCC unroll 8
    for (std::size_t turn = 0; turn < 8; ++turn) batch[turn] = cells[first + turn];
#pragma GCC unroll 8
    for (const std::size_t cell : batch) ++counters[cell];
  }
}

/// Guessing keeps the vector units busy, and incrementing the store unit. So a group is guessed a
/// strip at a time, between the increments of the group before, which is known to be sure.
template <class Binner>
std::size_t count_guesses(const AnyBinner& any, const std::byte* __restrict samples,
                          std::size_t count, Cell* __restrict cells, const Copies& copies,
                          Prefetcher ahead) {
  using Risk = typename Binner::Risk;
  constexpr std::size_t strip = Copies::strip_samples;
  const Binner binner = *std::get_if<Binner>(&any);
  const auto [counters, starts] = copies;
  std::size_t done = 0;
  for (; done + group_samples <= count; done += group_samples) {
    std::array<Risk, strip> risks{};
    for (std::size_t first = done; first < done + group_samples; first += strip) {
      ahead.pass(strip);
#pragma GCC unroll 1  // or else it is unrolled before it can be vectorised
      for (std::size_t lane = 0; lane < strip; ++lane) {
        const auto guess = binner.guess(load<typename Binner::Bits>(samples, first + lane));
        cells[first + lane] = starts[lane] + guess.cell;
        risks[lane] = support::greater(risks[lane], guess.risk);
      }
      if (done > 0) increment_strip(counters, cells + first - group_samples);
    }
    Risk risk = 0;
#pragma GCC unroll 1
    for (const Risk one : risks) risk = support::greater(risk, one);
    if (binner.is_doubtful(risk)) return done;
  }
  for (std::size_t left = done > 0 ? group_samples : 0; left > 0; left -= strip)
    increment_strip(counters, cells + done - left);
  return done;
}

std::optional<Cell> cell_offset(const AnyBinner& any, const std::byte* samples, std::size_t count) {
  if (std::holds_alternative<RawBinner<std::uint16_t>>(any)) return 0;
  const auto* const binner = std::get_if<ShiftBinner<std::uint16_t>>(&any);
  if (binner == nullptr || binner->shift != 0 || binner->first != binner->flip) return std::nullopt;
  std::uint16_t greatest = 0;
  for (std::size_t index = 0; binner->max_offset < 0xffff && index < count; ++index)
    greatest = support::greater(greatest, load<std::uint16_t>(samples, index));
  if (greatest > binner->max_offset) return std::nullopt;
  return 1;
}

void spread(Cell* cells, std::size_t count, Cell hot, Cell first_spare) {
  for (Cell index = 0; index < static_cast<Cell>(count); ++index) {
    cells[index] = cells[index] == hot ? first_spare + index % spare_cells : cells[index];
  }
}

}  // namespace

ByteSwapper byte_swapper(std::size_t sample_bytes, InstructionSet set) {
  return with_bits_of(sample_bytes, [set]<class Bits>(Bits) -> ByteSwapper {
    return Targets<swap_bytes<Bits>>::pick(set);
  });
}

BlockLoops block_loops(const AnyBinner& binner, InstructionSet set) {
  return std::visit(
      [set]<class Binner>(const Binner&) {
        BlockLoops loops{};
        loops.swap_bytes = byte_swapper(sizeof(typename Binner::Bits), set);
        loops.to_cells = Targets<to_cells<Binner>>::pick(set);
        loops.spread = Targets<spread>::pick(set);
        if constexpr (Guessing<Binner>) {
          loops.to_bytes = Targets<to_bytes<Binner>>::pick(set);
          loops.count_guesses = Targets<count_guesses<Binner>>::pick(set);
        }
        if (sizeof(typename Binner::Bits) == 2) loops.cell_offset = Targets<cell_offset>::pick(set);
        return loops;
      },
      binner);
}

}  // namespace cohist::kernels::cpu
