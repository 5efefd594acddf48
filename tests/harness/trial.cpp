#include "tests/harness/trial.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <set>

#include "src/core/sample_values.hpp"
#include "tests/harness/oracle.hpp"

namespace cohist::test {
namespace {

std::uint64_t bits_near(SampleType type, Number value) {
  if (core::is_floating(type)) return core::nearest_bits(type, static_cast<double>(value));
  value = std::clamp(value, -0x1p63L, 0x1p64L - 1);
  return value < 0 ? static_cast<std::uint64_t>(static_cast<std::int64_t>(value))
                   : static_cast<std::uint64_t>(value);
}

Number any_finite(Dice& dice, SampleType type) {
  for (;;) {
    const Number value = decode(type, dice.bits());
    if (std::isfinite(value)) return value;
  }
}

std::uint64_t pick_bins(Dice& dice) {
  // Either side of each size at which a processor changes its kind of table.
  if (dice.one_in(20)) return dice.pick<std::uint64_t>({20'000, 65'536, 100'001, 131'072});
  return dice.pick<std::uint64_t>({1, 2, 3, 7, 10, 64, 100, 255, 256, 257, 364, 1024, 4096});
}

std::pair<Number, Number> pick_range(Dice& dice, SampleType type, std::uint64_t bins) {
  const Number some = any_finite(dice, type);
  const auto count = static_cast<Number>(bins);
  switch (dice.below(8)) {
    case 0:  // as wide as the type, or wider than a float's differences
      return std::minmax(some, any_finite(dice, type));
    case 1:  // too narrow for the type
      return {some, some + std::abs(some) * dice.pick({0.0, 1e-15, 1e-7, 1e-3}) / 2};
    case 2:
      return {0, std::ldexp(1.0L, static_cast<int>(dice.below(8 * size_of(type) + 1)))};
    case 3: {  // bins of a whole width
      const Number lo = dice.pick({Number{0}, Number{-100}, std::floor(some)});
      return {lo, lo + count * dice.pick({1, 2, 3, 10, 16, 1000})};
    }
    case 4:
      return {-1.3, 2.9};
    case 5:
      return {-0.5, count - 0.5};
    case 6:  // often wholly outside an integer type
      return dice.pick<std::pair<Number, Number>>({{1e20, 1e30}, {-1e30, -1e20}, {-1e30, 1e30}});
    default: {
      const Number lo = (dice.fraction() - 0.3) * std::pow(10.0, dice.below(9));
      return {lo, lo + dice.fraction() * std::pow(10.0, dice.below(10))};
    }
  }
}

Axis variable_axis(Dice& dice, SampleType type, std::uint64_t bins, Number lo, Number hi) {
  std::set<Number> edges{0, dice.one_in(4) ? HUGE_VALL : 1};
  if (dice.one_in(4)) edges.insert(-HUGE_VALL);
  const bool anywhere = dice.one_in(2);
  while (bins-- > 0) {
    edges.insert(anywhere ? any_finite(dice, type)
                          : static_cast<double>(lo + (hi - lo) * dice.fraction()));
  }
  return Axis::variable(edges);
}

Axis pick_axis(Dice& dice, SampleType type) {
  const std::uint64_t bins = pick_bins(dice);
  auto [lo, hi] = pick_range(dice, type, bins);
  hi = std::min<Number>(hi, std::numeric_limits<double>::max());
  switch (dice.below(5)) {
    case 0:
      lo = std::clamp(std::floor(lo), -0x1p63L, 0x1p64L - 1);
      return Axis::integer(bins, lo, std::clamp(std::ceil(hi), lo + 1, 0x1p64L));
    case 1:
      return variable_axis(dice, type, bins, lo, hi);
    case 2:
      return Axis::regular(bins, Extent{type, lo, hi});
    default:
      return Axis::regular(bins, lo, hi, dice.one_in(5) ? SampleType::f64 : type);
  }
}

std::vector<std::uint64_t> pick_samples(Dice& dice, SampleType type, const Axis& axis) {
  const Number lo = std::max<Number>(axis.edge(0), -1e300);
  const Number span = std::min<Number>(axis.edge(axis.bins()), 1e300) - lo;
  const auto inside = [&] { return bits_near(type, lo + span * dice.fraction()); };
  std::vector<std::uint64_t> samples;
  if (dice.one_in(8)) {
    samples.resize(dice.below(70));
    std::ranges::generate(samples, inside);
    return samples;
  }
  // Intervals that are uniform, mostly one value, constant, and any bits at all.
  for (std::uint64_t intervals = dice.below(5); intervals-- > 0;) {
    const std::uint64_t hot = inside();
    const std::uint64_t style = dice.below(4);
    for (std::uint64_t left = dice.below(12'000); left-- > 0;) {
      const bool is_hot = style == 2 || (style == 1 && !dice.one_in(10));
      if (is_hot) {
        samples.push_back(hot);
      } else {
        samples.push_back(style == 3 ? dice.bits() : inside());
      }
    }
  }
  // Crowded together these defeat every guess, so a few are also hidden among the others.
  const std::size_t others = samples.size();
  for (std::size_t index = 0; index <= axis.bins(); ++index) {
    for (const int step : {-1, 0, 1}) {
      samples.push_back(bits_near(type, axis.edge(index)) + static_cast<std::uint64_t>(step));
    }
  }
  for (const Number special : {0.0, -0.0, HUGE_VAL, -HUGE_VAL}) {
    samples.push_back(bits_near(type, special));
  }
  samples.push_back(~std::uint64_t{0});
  for (std::size_t hidden = others / 500; hidden-- > 0;) {
    samples[dice.below(others)] = samples[others + dice.below(samples.size() - others)];
  }
  return samples;
}

}  // namespace

Trial::Trial(std::uint64_t seed)
    : dice(seed),
      type(static_cast<SampleType>(seed % core::sample_type_count)),
      byte_order(dice.one_in(3) ? std::endian::big : std::endian::little),
      offset(dice.one_in(3) ? dice.below(130) : dice.below(4) * size_of(type)),
      axis(pick_axis(dice, type)) {
  const std::vector<std::uint64_t> all = pick_samples(dice, type, axis);
  const std::size_t size = size_of(type);
  bytes = std::vector<std::byte>(offset + all.size() * size);
  for (std::size_t index = 0; index < all.size() * size; ++index) {
    const std::size_t byte =
        byte_order == std::endian::little ? index % size : size - 1 - index % size;
    bytes[offset + index] = static_cast<std::byte>(all[index / size] >> 8 * byte);
  }
}

Samples Trial::samples(const void* copy) const {
  return {(copy != nullptr ? static_cast<const std::byte*>(copy) : bytes.data()) + offset,
          (bytes.size() - offset) / size_of(type), type, byte_order};
}

Options Trial::options(bool with_gpu, Memory memory) {
  Options options;
  const double alpha = dice.pick({0.0, 0.3, 1.0, dice.fraction()});
  const double possible_alpha = memory == Memory::device ? 0 : alpha;
  options.split = dice.pick(
      {Split::automatic(), Split::dynamic(), Split::fixed(with_gpu ? possible_alpha : 1)});
  if (!dice.one_in(4)) options.threads = dice.pick({1U, 2U, 3U, 5U});
  if (!dice.one_in(4)) {
    options.chunk_bytes = size_of(type) * dice.pick<std::uint64_t>({97, 1000, 4096, 70'001});
  }
  const std::vector<std::string> names = policies();
  if (dice.one_in(2)) options.policy = names[dice.below(names.size())];
  if (options.split.kind() != Split::Kind::dynamic && dice.one_in(3)) {
    options.partition = Partition::output;
  }
  options.trace = dice.one_in(3);
  if (!with_gpu) {
    options.devices.emplace();
    return options;
  }
  if (dice.one_in(2)) options.worklist = dice.pick({Worklist::shared, Worklist::host});
  if (dice.one_in(2)) options.blocks = dice.pick({1U, 3U, 16U, 300U});
  if (dice.one_in(2)) options.block_threads = dice.pick({33U, 64U, 256U, 1000U});
  if (options.split.alpha() == 0 && dice.one_in(5)) options.threads = 0;
  if (options.worklist != Worklist::shared && dice.one_in(4)) options.devices = {0, 0};
  if (dice.one_in(2)) options.kernel = dice.pick({Kernel::global, Kernel::block, Kernel::warp});
  // Tables that do not fit the least shared memory of any GPU are refused.
  const std::size_t tables =
      options.kernel == Kernel::warp ? options.block_threads.value_or(1) / 32 + 1 : 1;
  if (options.kernel != Kernel::global && tables * (axis.bins() + 256) > 16'000)
    options.kernel.reset();
  return options;
}

std::uint64_t trial_count(std::uint64_t usual) {
  const char* given = std::getenv("COHIST_TRIALS");
  return given != nullptr ? std::stoull(given) : usual;
}

std::vector<std::uint8_t> random_bytes(std::size_t count) {
  Dice dice(count);
  std::vector<std::uint8_t> bytes(count);
  for (std::size_t index = 0; index < count; index += 8) {
    const std::uint64_t bits = dice.bits();
    std::memcpy(&bytes[index], &bits, std::min<std::size_t>(8, count - index));
  }
  return bytes;
}

}  // namespace cohist::test
