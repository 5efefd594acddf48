#include "src/query/sieve.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "src/core/sample_values.hpp"
#include "src/engine/engine_impl.hpp"
#include "src/engine/tuning.hpp"
#include "src/query/quantile_rule.hpp"

namespace cohist::query {
namespace {

using kernels::Bracket;
using kernels::Bucket;
using kernels::Cell;
using kernels::FewBrackets;

FewBrackets few_of(const Sieve& sieve, const Samples& samples) {
  FewBrackets few{.keys = core::sort_keys_of(samples.type),
                  .sample_bytes = static_cast<std::uint32_t>(size_of(samples.type)),
                  .swap_bytes = samples.byte_order != std::endian::native,
                  .first_below_cell = sieve.buckets};
  for (const Bracket& bracket : sieve.brackets) {
    few.widths.at(few.count) = bracket.cells > 0 ? bracket.last - bracket.first + 1 : 0;
    const auto first =
        static_cast<double>(core::value_of(samples.type, few.keys.bits(bracket.first)));
    const auto last =
        static_cast<double>(core::value_of(samples.type, few.keys.bits(bracket.last)));
    const double scale = bracket.cells / (last - first);
    if (sieve.is_sampled && core::is_floating(samples.type) && bracket.shift > 0 &&
        std::isnormal(scale)) {
      few.scales.at(few.count) = scale;
      few.origins.at(few.count) = first;
    }
    few.brackets.at(few.count++) = bracket;
  }
  return few;
}

std::optional<Samples> samples_of(const engine::Input& described) {
  const auto* const records = std::get_if<kernels::RecordLayout>(&described.arrays);
  if (records == nullptr || records->axis_count > 0 || records->mixes_rows) return std::nullopt;
  return engine::contiguous_column(*records, records->mask_count);
}

/// A plain count of the leading 16 bits, which is several times as fast as the kernels for buckets.
/// Returns false, and adds nothing, if a pattern occurs that infinities share with NaNs.
bool sift_by_pattern(Runner& runner, const GroupedValues& input, const Sieve& sieve,
                     std::span<std::uint64_t> buckets) {
  const kernels::SortKeys keys = core::sort_keys_of(input.values.type);
  const auto bits = static_cast<unsigned>(8 * size_of(input.values.type));
  const unsigned rest = bits - std::min(bits, 16U);
  Records records{.columns = {input.values}, .keep = input.keep, .skip = input.skip};
  records.columns.front().type = QuantileRule::of_bits(input.values.type).stored_type;
  const std::span batch = std::span(input.values.shape).first(input.batch_rank);
  Histogram patterns(Layout{{Axis::integer(std::uint64_t{1} << (bits - rest), 0,
                                           std::ldexp(1.0L, static_cast<int>(bits)))},
                            Weights::none,
                            {batch.begin(), batch.end()}});
  runner.record(runner.engine.fill(patterns, records, runner.options));
  for (std::size_t row = 0; rest > 0 && row < patterns.rows(); ++row) {
    const std::span counts = patterns.row<std::uint64_t>(row).bins;
    if (counts[keys.bits(std::uint64_t{0}) >> rest] + counts[keys.bits(keys.last_number) >> rest] >
        0)
      return false;
  }

  const std::uint64_t others = (std::uint64_t{1} << rest) - 1;
  for (std::size_t index = 0; const Bracket& bracket : sieve.brackets) {
    const std::span counts = patterns.row<std::uint64_t>(sieve.group_of_bracket[index++]).bins;
    for (std::uint64_t step = 0; step <= (bracket.last - bracket.first) >> rest; ++step) {
      const std::uint64_t key = bracket.first + (step << rest);
      const std::uint64_t last = key + std::min(others, bracket.last - key);
      const std::uint64_t count = counts[keys.bits(last) >> rest];
      if (count == 0) continue;
      const bool are_nans = rest > 0 && key > keys.last_number;  // whose patterns lie askew
      kernels::add_sum(
          &buckets[std::size_t{bracket.cell(key)} * kernels::words_in<Bucket>],
          are_nans ? Bucket{count, ~bracket.first, bracket.last} : Bucket{count, ~key, last});
    }
  }
  return true;
}

}  // namespace

void Sieve::add(std::uint64_t group, std::uint64_t first, std::uint64_t last,
                std::uint64_t most_buckets) {
  Bracket& bracket = brackets.emplace_back(Bracket{first, last, buckets});
  group_of_bracket.push_back(static_cast<Cell>(group));
  if (most_buckets == 0) return;
  bracket.shift = static_cast<std::uint32_t>(std::bit_width((last - first) / most_buckets));
  bracket.cells = static_cast<Cell>((last - first) >> bracket.shift) + 1;
  buckets += bracket.cells;
  if (buckets > max_bins * 4)
    throw InvalidArgument("there are too many groups for so many quantiles");
}

std::size_t Sieve::words() const {
  return (std::size_t{buckets} + FewBrackets::most + 1) * kernels::words_in<Bucket>;
}

std::vector<Cell> Sieve::first_brackets() const {
  std::vector<Cell> first(groups.cells() + 1);
  for (const Cell group : group_of_bracket) ++first[groups.cell_of(group) + 1];
  std::inclusive_scan(first.begin(), first.end(), first.begin());
  return first;
}

std::uint64_t Sieve::values_in(std::span<const std::uint64_t> words) const {
  std::uint64_t values = 0;
  for (std::size_t cell = 0; cell < buckets; ++cell)
    values += words[cell * kernels::words_in<Bucket>];
  return values;
}

bool Sieve::covers(const Sieve& other) const {
  return std::ranges::all_of(other.brackets, [this](const Bracket& inner) {
    return std::ranges::any_of(brackets, [&](const Bracket& outer) {
      return outer.cells > 0 && outer.first <= inner.first && inner.last <= outer.last;
    });
  });
}

bool is_few(const Sieve& sieve, SampleType type) {
  return size_of(type) >= 4 && sieve.brackets.size() <= FewBrackets::most &&
         sieve.density <= tuning::most_density_of_few;
}

std::optional<Samples> contiguous_values(Runner& runner, const GroupedValues& input) {
  return samples_of(runner.engine.describe_values(input, engine::Segments::one));
}

void sift(Runner& runner, const GroupedValues& input, const Sieve& sieve,
          std::span<std::uint64_t> buckets, kernels::Kept kept) {
  engine::Input described = runner.engine.describe_values(input, engine::Segments::one);
  const bool has_patterns =
      input.axes.empty() && (sieve.is_by_pattern || size_of(input.values.type) <= 2);
  const std::uint64_t patterns = sieve.groups.rows << (size_of(input.values.type) == 1 ? 8 : 16);
  if (has_patterns && patterns <= std::min(4 * described.samples, tuning::most_patterns) &&
      sift_by_pattern(runner, input, sieve, buckets))
    return;
  engine::SiftPass pass{.result = buckets,
                        .additions = static_cast<std::uint64_t>(
                            sieve.density * static_cast<double>(described.samples))};
  FewBrackets few;
  std::vector<Cell> first;
  const std::optional samples = samples_of(described);
  if (samples && is_few(sieve, samples->type)) {
    described.arrays = *samples;
    few = few_of(sieve, *samples);
    few.kept = kept;
    pass.few = &few;
  } else {
    first = sieve.first_brackets();
    pass.stage = {.keys = {}, .brackets = sieve.brackets.data(), .first_bracket = first.data()};
  }
  runner.record(runner.engine.sift_values(pass, described, input.axes, runner.options));
}

void sift(Runner& runner, const GroupedValues& input, const Sieve& sieve, bool skips_nan,
          core::ExactSums& sums) {
  const std::vector<Cell> first = sieve.first_brackets();
  runner.record(runner.engine.sum_weighted(sums, input, {{}, sieve.brackets.data(), first.data()},
                                           {.skips_nan = skips_nan}, runner.options));
}

}  // namespace cohist::query
