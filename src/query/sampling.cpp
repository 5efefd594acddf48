#include "src/query/sampling.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "kernels/cpu/select.hpp"
#include "src/core/sample_values.hpp"
#include "src/engine/engine_impl.hpp"
#include "src/engine/tuning.hpp"
#include "src/query/rows.hpp"

namespace cohist::query {
namespace {

/// A prime step is out of phase with every period but its own multiples.
std::uint64_t prime_from(std::uint64_t least) {
  for (std::uint64_t number = least | 1;; number += 2) {
    std::uint64_t factor = 3;
    while (factor * factor <= number && number % factor != 0) factor += 2;
    if (factor * factor > number) return number;
  }
}

/// A larger sample gives narrower brackets, whose values may then be few enough to keep.
std::uint64_t sample_size(const Samples& values, Memory memory, std::span<const double> quantiles) {
  const auto count = static_cast<double>(values.count);
  const bool is_on_device = memory == Memory::device;
  const double usual =
      std::min(tuning::sampled_per_root * std::sqrt(count),
               is_on_device ? tuning::usual_sample_on_device : tuning::usual_sample_on_host);
  double widths = 0;
  for (const double q : quantiles)
    widths += 2 * tuning::reach_in_deviations * std::sqrt(q * (1 - q));
  const double keeping = std::pow(widths * count * static_cast<double>(size_of(values.type)) *
                                      tuning::room_per_expected_value / tuning::most_copied_bytes,
                                  2) *
                         1.1;
  const bool can_keep =
      keeping <= (is_on_device ? tuning::most_sampled_on_device : tuning::most_sampled_on_host);
  return static_cast<std::uint64_t>(
      std::min(count / 8, can_keep ? std::max(usual, keeping) : usual));
}

/// The keys of evenly spaced values.
std::vector<std::uint64_t> take_sample(Runner& runner, const Samples& values, Memory memory,
                                       const QuantileRule& rule) {
  const std::uint64_t step = prime_from(values.count / sample_size(values, memory, rule.q));
  const std::size_t size = size_of(values.type);
  const auto* const first = static_cast<const std::byte*>(values.data) + step / 2 * size;
  std::vector<std::uint64_t> sample(values.count / step);
  core::with_bits_of(values.type, [&]<class Bits>(Bits) {
    if (memory != Memory::device) {
      return runner.engine.in_parallel(
          sample.size(), tuning::sampled_per_thread, runner.options, [&](support::Range some) {
            for (std::size_t index = some.begin; index < some.end; ++index) {
              const Bits bits = kernels::load<Bits>(first, index * step);
              const bool swaps = values.byte_order != std::endian::native;
              sample[index] = rule.keys.key(swaps ? kernels::byte_swapped(bits) : bits);
            }
          });
    }
    // Each is a row of one value.
    const Array spaced{first,
                       values.type,
                       {sample.size()},
                       {static_cast<std::int64_t>(step * size)},
                       values.byte_order};
    engine::Input rows =
        runner.engine.describe_values({.values = spaced, .batch_rank = 1}, engine::Segments::rows);
    const FoundQuantiles found = select_rows(runner, rows, QuantileRule::of_bits(values.type));
    std::ranges::transform(found.values.as<Bits>(), sample.begin(),
                           [&](Bits bits) { return rule.keys.key(bits); });
  });
  return sample;
}

/// Ranks in the sample, which may lie beyond its ends.
struct Reach {
  std::int64_t low;
  std::int64_t high;
};

std::vector<Reach> reaches_of(std::vector<double> quantiles, std::size_t sampled) {
  std::ranges::sort(quantiles);
  std::vector<Reach> reaches;
  for (const double q : quantiles) {
    const auto count = static_cast<double>(sampled);
    const auto centre = static_cast<std::int64_t>(q * count);
    const auto margin =
        static_cast<std::int64_t>(tuning::reach_in_deviations * std::sqrt(count * q * (1 - q))) + 5;
    if (reaches.empty() || reaches.back().high < centre - margin) {
      reaches.push_back({centre - margin, centre + margin});
    } else {
      reaches.back().high = std::max(reaches.back().high, centre + margin);
    }
  }
  return reaches;
}

/// Adds brackets and marks in order, and leaves out what an earlier one covers.
class SieveBuilder {
 public:
  void mark(std::uint64_t key) { add(key, key, 0); }

  /// Brackets for the keys from `first` to `last`, but for the `common` ones, which are in order.
  void add_around(std::uint64_t first, std::uint64_t last, std::span<const std::uint64_t> common,
                  std::uint64_t buckets, std::uint64_t last_key) {
    for (const std::uint64_t key : common) {
      if (key > first) add(first, key - 1, buckets);
      const bool follows_bracket = !sieve.brackets.empty() && sieve.brackets.back().cells > 0 &&
                                   sieve.brackets.back().last + 1 == key;
      if (!follows_bracket) mark(key);
      if (key == last_key) return;
      mark(first = key + 1);
    }
    if (first <= last) add(first, last, buckets);
  }

  Sieve sieve{.groups = {1, 1}, .is_sampled = true, .density = 0};

 private:
  void add(std::uint64_t first, std::uint64_t last, std::uint64_t buckets) {
    std::vector<kernels::Bracket>& brackets = sieve.brackets;
    if (!brackets.empty() && brackets.back().cells > 0) {
      if (last <= brackets.back().last) return;
      first = std::max(first, brackets.back().last + 1);
    } else if (!brackets.empty() && first <= brackets.back().first) {
      first = brackets.back().first;
      if (last < first) return;
      brackets.pop_back();
      sieve.group_of_bracket.pop_back();
    }
    sieve.add(0, first, last, buckets);
  }
};

}  // namespace

std::optional<Sieve> sieve_from_sample(Runner& runner, const Samples& values, Memory memory,
                                       const QuantileRule& rule) {
  if (size_of(values.type) < 4 || values.count < tuning::least_sampled_values ||
      rule.q.size() > 2 * kernels::FewBrackets::most)
    return std::nullopt;
  const kernels::SortKeys& keys = rule.keys;
  std::vector<std::uint64_t> sample = take_sample(runner, values, memory, rule);
  const auto taken = static_cast<double>(sample.size());
  std::erase_if(sample, [&](std::uint64_t key) { return key > keys.last_number; });
  const auto size = static_cast<std::int64_t>(sample.size());
  const std::vector<Reach> reaches = reaches_of(rule.q, sample.size());

  if (size == 0) return std::nullopt;
  const auto within = [&](std::int64_t rank) {
    return static_cast<std::uint32_t>(std::clamp<std::int64_t>(rank, 0, size - 1));
  };
  std::vector<std::uint32_t> ranks;
  for (const Reach& reach : reaches)
    ranks.insert(ranks.end(), {within(reach.low), within(reach.high)});
  std::ranges::sort(ranks);
  std::vector<std::uint64_t> ends(ranks.size());
  std::vector<std::uint64_t> scrambled = sample;
  kernels::cpu::Selector<std::uint64_t>().select(scrambled, ranks, ends.data());
  const auto key_at = [&](std::int64_t rank) {
    return ends[static_cast<std::size_t>(std::ranges::find(ranks, within(rank)) - ranks.begin())];
  };

  SieveBuilder builder;
  for (const Reach& reach : reaches) {
    const double part = static_cast<double>(reach.high - reach.low) / taken;
    const auto buckets = std::clamp<std::uint64_t>(
        static_cast<std::uint64_t>(part * static_cast<double>(values.count) / 16), 64,
        tuning::most_buckets_of_bracket);
    // The key at either end may be that of most values. A common one is set apart by two marks, and
    // so is counted without being looked at.
    std::vector<std::uint64_t> common{key_at(reach.low), key_at(reach.high)};
    const std::uint64_t first = reach.low < 0 ? 0 : common.front();
    const std::uint64_t last = reach.high >= size ? keys.last_number : common.back();
    std::erase_if(common, [&](std::uint64_t key) {
      const std::size_t step = sample.size() / tuning::looks_for_common + 1;
      std::size_t same = 0;
      for (std::size_t index = 0; index < sample.size(); index += step)
        same += sample[index] == key ? step : 0;
      return static_cast<double>(same) < tuning::common_part * taken;
    });
    builder.add_around(first, last, common, buckets, keys.last_key);
    builder.sieve.density += first < last ? part : 0;
  }
  if (keys.last_number < keys.last_key) builder.mark(keys.last_number + 1);
  const auto is_all = [&](const kernels::Bracket& one) {
    return one.last - one.first == keys.last_key;
  };
  if (!is_few(builder.sieve, values.type) || std::ranges::any_of(builder.sieve.brackets, is_all))
    return std::nullopt;
  return std::move(builder.sieve);
}

std::uint64_t room_to_keep(const Sieve& sampled, const Samples& values) {
  const auto room = static_cast<std::uint64_t>(sampled.density * tuning::room_per_expected_value *
                                               static_cast<double>(values.count));
  return room * size_of(values.type) <= tuning::most_copied_bytes ? room : 0;
}

}  // namespace cohist::query
