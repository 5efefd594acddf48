#include "kernels/cpu/terms.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "kernels/cpu/targets.hpp"

namespace cohist::kernels::cpu {
namespace {

// The samples to handle between two requests to the prefetcher.
constexpr std::size_t group_samples = 128;

double power_of_two(int exponent) {
  return std::bit_cast<double>(static_cast<std::uint64_t>(exponent + 1023) << 52);
}

/// Turns the floats of one plane into terms with a few additions of doubles, which vectorise well:
/// adding a number whose last bit stands for 2^k rounds off all below that.
class Splitter {
 public:
  Splitter() = default;
  explicit Splitter(const Window& window) {
    const int unit = window.unit_of(window.home);
    if (std::abs(unit) > 900) return;  // the constants would not be normal doubles
    const int least = unit + 52 - static_cast<int>(window.dropped_bits);
    low_rounder_ = 1.5 * power_of_two(unit + 52);
    high_rounder_ = 1.5 * power_of_two(unit + 52 + int{Lanes::bits});
    least_ = power_of_two(least);
    beyond_ = power_of_two(least + int{Window::plane_exponents});
  }

  [[nodiscard]] bool takes(double value) const {
    const double size = std::abs(value);
    // NOLINTNEXTLINE(readability-implicit-bool-conversion): with && it would have branches
    return (size < beyond_) & ((size >= least_) | (size == 0));
  }

  [[nodiscard]] Lanes split(double value) const {
    const double high = value + high_rounder_;
    const double low = value - (high - high_rounder_) + low_rounder_;
    return {steps_from(low_rounder_, low), steps_from(high_rounder_, high)};
  }

 private:
  static std::int64_t steps_from(double rounder, double sum) {
    return static_cast<std::int64_t>(std::bit_cast<std::uint64_t>(sum) -
                                     std::bit_cast<std::uint64_t>(rounder));
  }

  double low_rounder_ = 0;
  double high_rounder_ = 0;
  double least_ = 0;
  double beyond_ = 0;
};

Lanes lanes_of_integer(IntegerSum whole) {
  return {static_cast<std::int64_t>(whole.low & ((std::uint64_t{1} << Lanes::bits) - 1)),
          static_cast<std::int64_t>(whole.low >> Lanes::bits | whole.high << (64 - Lanes::bits))};
}

struct Stored {
  Window window;
  SampleType type;
  SortKeys order;
  const std::byte* data;
  std::size_t count;
};

/// Fills in those of the three arrays that are not null. Returns whether all terms are at home.
template <class Bits>
bool to_terms(Stored stored, Lanes* __restrict lanes, std::int64_t* __restrict narrow,
              std::uint64_t* __restrict keys, Prefetcher ahead) {
  const Splitter splitter = stored.window.has_floats ? Splitter(stored.window) : Splitter();
  const std::byte* __restrict const data = stored.data;
  std::uint64_t strays = 0;
  const auto convert = [&](const auto lanes_of) {
    for (std::size_t done = 0; done < stored.count; done += group_samples) {
      ahead.pass(group_samples);
      const std::size_t end = std::min(stored.count, done + group_samples);
      for (std::size_t index = done; lanes != nullptr && index < end; ++index) {
        const Lanes own = lanes_of(load<Bits>(data, index));
        lanes[index].low = own.low;
        lanes[index].high = own.high;
      }
      for (std::size_t index = done; narrow != nullptr && index < end; ++index)
        narrow[index] = lanes_of(load<Bits>(data, index)).narrow();
      for (std::size_t index = done; keys != nullptr && index < end; ++index)
        keys[index] = stored.order.key(load<Bits>(data, index));
    }
  };
  const auto convert_floats = [&](const auto value_of) {
    convert([&](Bits bits) {
      strays |= static_cast<std::uint64_t>(!splitter.takes(value_of(bits)));
      return splitter.split(value_of(bits));
    });
  };
  if (!stored.window.has_floats) {
    convert(
        [type = stored.type](Bits bits) { return lanes_of_integer(IntegerSum::of(bits, type)); });
  } else if constexpr (sizeof(Bits) == 2) {
    stored.type == SampleType::f16
        ? convert_floats([](Bits bits) { return double_of(bits, SampleType::f16); })
        : convert_floats([](Bits bits) { return double_of(bits, SampleType::bf16); });
  } else if constexpr (sizeof(Bits) > 2) {
    convert_floats([](Bits bits) {
      return double_of(bits, sizeof(Bits) == 4 ? SampleType::f32 : SampleType::f64);
    });
  }
  return strays == 0;
}

/// `places` are null if all are at home.
void place_cells(std::span<Cell> cells, Window window, const Cell* __restrict places) {
  for (std::size_t index = 0; places == nullptr && index < cells.size(); ++index)
    cells[index] = cells[index] * window.planes + (window.home - window.first);
  for (std::size_t index = 0; places != nullptr && index < cells.size(); ++index)
    cells[index] = cells[index] * window.planes + places[index];
}

/// Terms are cut into three pieces, whose products a block adds up with no carry.
Moments moments_of(const std::int64_t* terms, const std::uint64_t* keys, std::size_t count) {
  constexpr unsigned bits = 21;
  Bucket bucket{count, 0, 0};
  Lanes sum{};
  std::array<std::uint64_t, 5> squares{};
  for (std::size_t index = 0; index < count; ++index) {
    bucket.least_inverted = support::greater(bucket.least_inverted, ~keys[index]);
    bucket.greatest = support::greater(bucket.greatest, keys[index]);
    sum.low += terms[index] & ((std::int64_t{1} << Lanes::bits) - 1);
    sum.high += terms[index] >> Lanes::bits;
  }
  for (std::size_t index = 0; index < count; ++index) {
    const auto size = static_cast<std::uint64_t>(std::abs(terms[index]));
    const auto piece = [size](unsigned number) {
      return static_cast<double>(
          static_cast<std::int64_t>(size >> number * bits & ((1U << bits) - 1)));
    };
    // Doubles multiply sooner than integers, and this leaves a product in their last bits.
    const auto whole = [](double product) {
      return std::bit_cast<std::uint64_t>(product + 0x1p52);
    };
    squares[0] += whole(piece(0) * piece(0));
    squares[1] += whole(2 * piece(0) * piece(1));
    squares[2] += whole(2 * piece(0) * piece(2) + piece(1) * piece(1));
    squares[3] += whole(2 * piece(1) * piece(2));
    squares[4] += whole(piece(2) * piece(2));
  }
  Moments all{bucket, {IntegerSum::of_term(0, sum.wide()), {}}};
  for (unsigned shift = 0; const std::uint64_t square : squares) {
    const Unsigned128 own = square - count * std::bit_cast<std::uint64_t>(0x1p52);
    all.powers.squares += SquareSum::of(own << shift, own >> 1 >> (127 - shift));
    shift += bits;
  }
  return all;
}

}  // namespace

std::optional<Moments> Terms::moments_of_one_cell(std::span<const Cell> cells) const {
  if (layout_->window.is_wide || cells.size() < group_samples || cells.front() != cells.back() ||
      !std::ranges::equal(cells.first(cells.size() - 1), cells.subspan(1)))
    return std::nullopt;
  return Targets<moments_of>::pick(set_)(narrow_.data(), keys_.data(), cells.size());
}

void Terms::start(const RecordLayout& layout, InstructionSet set) {
  layout_ = &layout;
  set_ = set;
  are_small_ = layout.summed_type() == SampleType::u8 || layout.summed_type() == SampleType::u16;
  has_flags_ = false;
}

void Terms::read(Indexer::Elements stored, std::span<Cell> cells) {
  const RecordLayout& layout = *layout_;
  const Window& window = layout.window;
  const bool has_lanes = window.is_wide || layout.summing == Summing::integers;
  with_bits_of(size_of(layout.summed_type()), [&]<class Bits>(Bits) {
    are_at_home_ = Targets<to_terms<Bits>>::pick(set_)(
        {window, layout.summed_type(), layout.values.keys, stored.data, cells.size()},
        has_lanes ? lanes_.data() : nullptr, has_lanes ? nullptr : narrow_.data(),
        layout.summing == Summing::moments && !layout.weighs_values ? keys_.data() : nullptr,
        stored.ahead);
    are_at_home_ = are_at_home_ && window.home - window.first < window.planes;
    if (!are_at_home_) read_awkward<Bits>(stored.data, cells);
  });
}

void Terms::read_summands(const double* summands, const std::uint64_t* keys,
                          std::span<Cell> cells) {
  const auto* const stored = reinterpret_cast<const std::byte*>(summands);
  read({stored, Prefetcher(stored, 0, 0)}, cells);
  std::copy_n(keys, cells.size(), keys_.begin());
}

template <class Bits>
void Terms::read_awkward(const std::byte* stored, std::span<Cell> cells) {
  const Window window = layout_->window;
  const Cell masked = layout_->left_out_cell();
  for (std::size_t index = 0; index < cells.size(); ++index) {
    const double value = double_of(load<Bits>(stored, index), layout_->summed_type());
    const Term term = window.term_of(value);
    Cell place = window.place_of(term);
    if (place >= window.planes || (window.skips_nan && std::isnan(value))) {
      if (cells[index] != masked && term.exponent != 0) {
        if (!std::exchange(has_flags_, true)) flags_.fill(0);
        flags_[term.exponent / Window::flag_exponents] = 1;
      }
      cells[index] = masked;
      place = 0;
    }
    places_[index] = place;
    lanes_[index] = term.value;
    narrow_[index] = term.value.narrow();
  }
}

void Terms::place(std::span<Cell> cells) const {
  const Window& window = layout_->window;
  if (window.planes > 1)
    Targets<place_cells>::pick(set_)(cells, window, are_at_home_ ? nullptr : places_.data());
}

bool Terms::mostly_repeat(std::span<const Cell> cells) {
  constexpr std::size_t step = 31;
  std::size_t repeats = 0;
  for (std::size_t index = 1; index < cells.size(); index += step)
    repeats += cells[index] == cells[index - 1] ? 1U : 0U;
  return 3 * repeats * step >= 2 * cells.size();
}

}  // namespace cohist::kernels::cpu
