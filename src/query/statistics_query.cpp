#include "src/query/statistics_query.hpp"

#include <algorithm>
#include <cmath>
#include <span>

#include "src/core/sample_values.hpp"
#include "src/engine/engine_impl.hpp"

namespace cohist {

double Statistics::mean() const {
  return count > 0 ? static_cast<double>(sum / static_cast<Number>(count)) : NAN;
}

double Statistics::deviation() const {
  return count > 0 ? std::sqrt(squared_deviations / static_cast<double>(count)) : NAN;
}

/// By Chan, Golub and LeVeque's rule.
Statistics& Statistics::operator+=(const Statistics& other) {
  if (other.count == 0) return *this;
  if (count == 0) return *this = other;
  const auto own = static_cast<Number>(count);
  const auto others = static_cast<Number>(other.count);
  const Number apart =
      min == max && other.min == other.max ? other.min - min : other.sum / others - sum / own;
  squared_deviations +=
      other.squared_deviations + static_cast<double>(apart * apart * own * others / (own + others));
  count += other.count;
  sum += other.sum;
  min = std::fmin(min, other.min);
  if (std::isnan(other.max) || other.max > max) max = other.max;
  return *this;
}

namespace query {
namespace {

using kernels::Moments;

// Squares about a centre that is far from the values cancel. If less than this part of them is
// left, a second pass measures from the mean.
constexpr Number least_part_left = 1e-4;

// Integers below this add up exactly as doubles.
constexpr Number exact_doubles = 0x1p53;

class StatisticsFinder {
 public:
  StatisticsFinder(Runner& runner, const GroupedValues& input, GroupCells groups)
      : runner_(runner), input_(input), groups_(groups), found_(groups_.groups()) {}

  std::vector<Statistics> find(Wanted wanted) && {
    measure({});
    if (wanted.deviation && has_cancelled_) {
      std::vector<double> centres(groups_.cells());
      for (std::size_t group = 0; group < found_.size(); ++group) {
        const double mean = found_[group].mean();
        if (std::isfinite(mean))
          centres[groups_.cell_of(group)] = are_integers() ? std::rint(mean) : mean;
      }
      measure(centres);
    }
    if (wanted.sum && sums_are_rounded_) sum_exactly();
    return std::move(found_);
  }

 private:
  [[nodiscard]] bool are_integers() const { return !core::is_floating(input_.values.type); }

  void measure(std::span<const double> centres) {
    engine::Input described = runner_.engine.describe_values(input_, engine::Segments::one);
    std::vector<std::uint64_t> words(groups_.cells() * kernels::words_in<Moments>);
    const engine::ValuePass pass{
        .summing = kernels::Summing::moments,
        .result = words,
        .additions = described.samples,
        .stage = {.keys = {}, .centres = centres.empty() ? nullptr : centres.data()}};
    runner_.record(runner_.engine.sum_values(pass, described, input_.axes, runner_.options));
    const kernels::SortKeys keys = core::sort_keys_of(input_.values.type);
    for (std::size_t group = 0; group < found_.size(); ++group) {
      const std::size_t cell = groups_.cell_of(group);
      const auto moments = kernels::load_sum<Moments>(&words[cell * kernels::words_in<Moments>]);
      if (!moments.is_zero())
        found_[group] = summary_of(moments, keys, centres.empty() ? 0 : centres[cell]);
    }
  }

  Statistics summary_of(const Moments& moments, const kernels::SortKeys& keys, double centre) {
    const auto count = static_cast<Number>(moments.keys.count);
    const Number offsets = moments.offsets.sum;
    Statistics own{moments.keys.count, centre * count + offsets,
                   core::value_of(input_.values.type, keys.bits(moments.keys.least())),
                   core::value_of(input_.values.type, keys.bits(moments.keys.greatest))};
    const Number reach = std::max(-own.min, own.max);
    if (are_integers() && count * reach >= exact_doubles) sums_are_rounded_ = true;
    if (own.min == own.max && std::isfinite(reach)) return own;
    const Number left = moments.offsets.squares - offsets * offsets / count;
    own.squared_deviations = left < 0 ? 0 : static_cast<double>(left);
    const bool is_exact = are_integers() && count * reach * reach < exact_doubles;
    const bool is_sound = std::isfinite(left) && left > least_part_left * moments.offsets.squares;
    if (!is_exact && !is_sound && std::isfinite(offsets)) has_cancelled_ = true;
    return own;
  }

  /// The values are the weights of a histogram, whose integer sums are exact.
  void sum_exactly() {
    const bool is_unsigned = input_.values.type == SampleType::u64;
    const std::span batch = std::span(input_.values.shape).first(input_.batch_rank);
    const bool has_axes = !input_.axes.empty();
    Histogram sums({has_axes ? input_.axes : std::vector{Axis::integer(1, -0x1p63L, 0x1p64L)},
                    is_unsigned ? Weights::unsigned_integers : Weights::signed_integers,
                    {batch.begin(), batch.end()}});
    const Records records{has_axes ? input_.columns : std::vector{input_.values}, input_.values,
                          input_.keep, input_.skip};
    try {
      runner_.record(runner_.engine.fill(sums, records, runner_.options));
    } catch (const Overflow&) {
      return;  // a mean of timestamps is still wanted
    }
    const core::Slots slots(sums);
    for (std::size_t group = 0; group < found_.size(); ++group) {
      found_[group].sum = core::value_of(is_unsigned ? SampleType::u64 : SampleType::i64,
                                         slots.as<const std::uint64_t>()[groups_.cell_of(group)]);
    }
  }

  Runner& runner_;
  const GroupedValues& input_;
  GroupCells groups_;
  std::vector<Statistics> found_;
  bool has_cancelled_ = false;
  bool sums_are_rounded_ = false;
};

}  // namespace

StatisticsQuery::StatisticsQuery(Grouping grouping, Wanted wanted)
    : grouping_(std::move(grouping)), groups_(grouping_.cells()), wanted_(wanted) {}

void StatisticsQuery::add(const Block& block, Runner& runner) {
  GroupedValues input = grouping_.values_in(block);
  std::vector<Statistics> own = StatisticsFinder(runner, input, groups_).find(wanted_);
  const auto has_nan = [](const Statistics& one) { return one.count > 0 && std::isnan(one.max); };
  if (wanted_.skips_nan && std::ranges::any_of(own, has_nan)) {
    input.columns.push_back(input.values);
    input.axes.push_back(Axis::variable({-HUGE_VALL, HUGE_VALL}));
    own = StatisticsFinder(runner, input, groups_).find(wanted_);
  }
  for (std::size_t group = 0; group < found_.size(); ++group) own[group] += found_[group];
  found_ = std::move(own);
}

Column StatisticsQuery::finish(Statistic statistic) const {
  const auto column_of = [this](SampleType type, const auto& value_of) {
    Column column(type, groups_.groups());
    for (std::size_t group = 0; group < column.size(); ++group) {
      const auto value = std::invoke(value_of, of_group(group));
      if (type == SampleType::f64) {
        column.as<double>()[group] = static_cast<double>(value);
      } else {
        column.set(group, static_cast<Number>(value));
      }
    }
    return column;
  };
  using enum SampleType;
  if (statistic == Statistic::count) return column_of(i64, &Statistics::count);
  if (statistic == Statistic::mean) return column_of(f64, &Statistics::mean);
  if (statistic == Statistic::deviation) return column_of(f64, &Statistics::deviation);
  if (statistic == Statistic::min) return column_of(f64, &Statistics::min);
  if (statistic == Statistic::max) return column_of(f64, &Statistics::max);
  const SampleType whole = grouping_.type == u64 ? u64 : i64;
  const auto fits = [whole](const Statistics& one) {
    return core::value_of(whole, core::bits_of(whole, one.sum)) == one.sum;
  };
  const bool are_whole = !core::is_floating(grouping_.type) && std::ranges::all_of(found_, fits);
  return column_of(are_whole ? whole : f64, &Statistics::sum);
}

}  // namespace query
}  // namespace cohist
