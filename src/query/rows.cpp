#include "src/query/rows.hpp"

#include <algorithm>
#include <limits>

#include "kernels/weighted_row.hpp"
#include "src/engine/engine_impl.hpp"
#include "src/engine/tuning.hpp"
#include "support/require.hpp"

namespace cohist::query {

using kernels::Cell;

namespace {

static_assert(tuning::longest_weighted_row <= kernels::CutWeight::longest_row);

std::size_t weight_size(const GroupedValues& input) {
  return input.weights ? size_of(input.weights->type) : 0;
}

/// Longer groups are left to the passes, so that few copies of `room` values hold the others.
std::uint64_t longest_gathered(const GroupedValues& input, GroupCells groups,
                               std::span<const std::uint64_t> counts, std::uint64_t room) {
  const std::uint64_t longest =
      input.weights ? tuning::longest_weighted_row : tuning::longest_row_of_many;
  const std::uint64_t most = tuning::most_gathering_passes * room;
  if (records_in(Records{{input.values}}) <= most) return longest;
  std::uint64_t all = 0;
  for (std::uint64_t group = 0; group < groups.groups(); ++group)
    all += counts[groups.cell_of(group)] <= longest ? counts[groups.cell_of(group)] : 0;
  return all > most ? most / groups.groups() : longest;
}

}  // namespace

FoundQuantiles select_rows(Runner& runner, engine::Input& rows, const QuantileRule& rule,
                           std::span<const kernels::RaggedRow> ragged, std::byte* out) {
  const auto& records = std::get<kernels::RecordLayout>(rows.arrays);
  kernels::RowQuantiles wanted{
      .rule = rule,
      .q = rule.q.data(),
      .first_q = rule.q.front(),
      .count = static_cast<std::uint32_t>(rule.q.size()),
      .rows = ragged.empty() ? records.segments : ragged.size(),
      .longest = ragged.empty() ? static_cast<std::uint32_t>(records.segment_records.value())
                                : std::ranges::max(ragged, {}, &kernels::RaggedRow::length).length,
      .ragged = ragged.empty() ? nullptr : ragged.data()};
  wanted.results = out;
  FoundQuantiles found(rule, out != nullptr ? 0 : wanted.rows);
  const std::span words = found.values.words();
  support::require(words.size() <= std::numeric_limits<Cell>::max(),
                   "the quantiles of all rows can take at most 32 GiB");
  wanted.result_words = static_cast<Cell>(words.size() - kernels::row_tallies);
  runner.record(runner.engine.select_rows(rows, wanted, words.data(), runner.options));
  using enum kernels::RowTally;
  check_weights(words[wanted.word_of(refused)] == 0);
  found.empty_groups = words[wanted.word_of(empty)];
  found.weightless_groups = words[wanted.word_of(weightless)];
  found.is_certain = words[wanted.word_of(doubtful)] == 0;
  return found;
}

FoundQuantiles Gathering::select(Runner& runner, const GroupedValues& input,
                                 const QuantileRule& rule) const {
  engine::Input described = runner.engine.describe_values(input, engine::Segments::one);
  const std::uint64_t count = starts.back();
  const std::uint64_t value_bytes =
      support::divide_up<std::uint64_t>(count * size_of(rule.type), 8) * 8;
  const engine::Scratch values =
      runner.engine.scratch(described.location, value_bytes + count * weight_size(input));
  std::byte* const weights = values.get() + value_bytes;
  const std::vector<Cell> first = sieve ? sieve->first_brackets() : std::vector<Cell>();
  const kernels::Runs runs{values.get(), weights,    starts.data(),
                           nullptr,      first_cell, static_cast<Cell>(starts.size() - 1)};
  runner.record(runner.engine.gather_values(
      {{}, sieve ? sieve->brackets.data() : nullptr, first.data(), runs}, described, input.axes,
      runner.options));
  GroupedValues copy{{values.get(), rule.type, {count}}};
  if (input.weights) copy.weights = {weights, input.weights->type, {count}};
  engine::Input gathered = runner.engine.describe_values(copy, engine::Segments::one);
  Runner unreported(runner.engine, runner.options);
  return select_rows(unreported, gathered, rule, rows);
}

std::vector<Cell> select_in_bins(Runner& runner, const GroupedValues& input, GroupCells groups,
                                 const QuantileRule& rule, FoundQuantiles& found) {
  const std::span batch = std::span(input.values.shape).first(input.batch_rank);
  Histogram histogram(Layout{input.axes, Weights::none, {batch.begin(), batch.end()}});
  runner.record(runner.engine.fill(
      histogram, Records{.columns = input.columns, .keep = input.keep, .skip = input.skip},
      runner.options));
  const std::span counts = core::Slots(histogram).as<const std::uint64_t>();

  const std::uint64_t room = std::min<std::uint64_t>(
      std::max(tuning::most_copied_bytes, tuning::copied_bytes_per_group * groups.groups()) /
          (size_of(rule.type) + weight_size(input)),
      1U << 30);
  const std::uint64_t longest = longest_gathered(input, groups, counts, room);

  for (std::uint64_t group = 0; group < groups.groups(); ++group)
    found.empty_groups += counts[groups.cell_of(group)] == 0 ? 1U : 0U;
  if (found.empty_groups > 0) found.clear(rule);
  std::vector<Cell> left;
  std::vector<Cell> gathered;
  Gathering some;
  const std::size_t most_rows =
      std::min(groups.groups() - found.empty_groups, tuning::most_gathered_groups);
  gathered.reserve(most_rows);
  some.rows.reserve(most_rows);
  some.starts.reserve(most_rows + 1);
  const auto select_some = [&] {
    if (gathered.empty()) return;
    if (const FoundQuantiles part = some.select(runner, input, rule); part.is_certain) {
      found.place(part, gathered, runner);
    } else {
      left.insert(left.end(), gathered.begin(), gathered.end());
    }
    gathered.clear();
    some.rows.clear();
    some.starts.resize(1);
  };
  for (std::uint64_t group = 0; group < groups.groups(); ++group) {
    const auto cell = static_cast<Cell>(groups.cell_of(group));
    if (counts[cell] > longest) left.push_back(static_cast<Cell>(group));
    if (counts[cell] == 0 || counts[cell] > longest) continue;
    const auto length = static_cast<Cell>(counts[cell]);
    if (some.starts.back() + length > room || gathered.size() == tuning::most_gathered_groups)
      select_some();
    if (gathered.empty()) some.first_cell = cell;
    const Cell begin = some.starts.back();
    // The cells between have no room.
    while (some.starts.size() <= cell - some.first_cell) some.starts.push_back(begin);
    some.starts.push_back(begin + length);
    some.rows.push_back({begin, length});
    gathered.push_back(static_cast<Cell>(group));
  }
  select_some();
  std::ranges::sort(left);
  return left;
}

}  // namespace cohist::query
