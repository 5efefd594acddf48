#include "src/query/sampling.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "kernels/cpu/select.hpp"
#include "src/core/sample_values.hpp"
#include "src/engine/engine_impl.hpp"
#include "src/engine/tuning.hpp"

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

/// The keys of evenly spaced values.
std::vector<std::uint64_t> take_sample(Runner& runner, const Samples& values, Memory memory,
                                       const kernels::SortKeys& keys) {
  const double wanted = std::min(
      4 * std::sqrt(static_cast<double>(values.count)),
      memory == Memory::device ? tuning::most_sampled_on_device : tuning::most_sampled_on_host);
  const std::uint64_t step = prime_from(values.count / static_cast<std::uint64_t>(wanted));
  const std::size_t size = size_of(values.type);
  const auto* const first = static_cast<const std::byte*>(values.data) + step / 2 * size;
  std::vector<std::uint64_t> sample(values.count / step);
  if (memory != Memory::device) {
    core::with_bits_of(values.type, [&]<class Bits>(Bits) {
      for (std::size_t index = 0; index < sample.size(); ++index) {
        const Bits bits = kernels::load<Bits>(first, index * step);
        const bool swaps = values.byte_order != std::endian::native;
        sample[index] = keys.key(swaps ? kernels::byte_swapped(bits) : bits);
      }
    });
    return sample;
  }
  // Each is a row of one value, whose only rank is 0.
  const Array spaced{first,
                     values.type,
                     {sample.size()},
                     {static_cast<std::int64_t>(step * size)},
                     values.byte_order};
  engine::Input rows =
      runner.engine.describe_values({.values = spaced, .batch_rank = 1}, engine::Segments::rows);
  const kernels::RowRanks only{1, false,
                               [](std::uint64_t, std::span<std::uint32_t> rank) { rank[0] = 0; }};
  const auto take = [&](const std::uint64_t* totals) {
    for (std::size_t index = 0; index < sample.size(); ++index)
      sample[index] = totals[index * only.row_words() + kernels::RowRanks::leading_words];
  };
  runner.engine.select_rows(rows, only, take, runner.options);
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
  if (size_of(values.type) < 4 || values.count < tuning::least_sampled_values) return std::nullopt;
  const kernels::SortKeys& keys = rule.keys;
  std::vector<std::uint64_t> sample = take_sample(runner, values, memory, keys);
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
  kernels::cpu::select<std::uint64_t>(sample, ranks);

  SieveBuilder builder;
  for (const Reach& reach : reaches) {
    const double part = static_cast<double>(reach.high - reach.low) / taken;
    const auto buckets = std::clamp<std::uint64_t>(
        static_cast<std::uint64_t>(part * static_cast<double>(values.count) / 16), 64,
        tuning::most_buckets_of_bracket);
    // The key at either end may be that of most values. A common one is set apart by two marks, and
    // so is counted without being looked at.
    std::vector<std::uint64_t> common{sample[within(reach.low)], sample[within(reach.high)]};
    const std::uint64_t first = reach.low < 0 ? 0 : common.front();
    const std::uint64_t last = reach.high >= size ? keys.last_number : common.back();
    std::erase_if(common, [&](std::uint64_t key) {
      return static_cast<double>(std::ranges::count(sample, key)) < tuning::common_part * taken;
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

}  // namespace cohist::query
