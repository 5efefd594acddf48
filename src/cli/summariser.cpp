#include "src/cli/summariser.hpp"

#include <algorithm>

#include "src/cli/console.hpp"
#include "src/query/statistics_query.hpp"

namespace cohist::cli {
namespace {

// The buckets of a group take 1.5 MiB, unless it is told to expect few values.
constexpr std::size_t most_roomy_groups = 64;
constexpr std::uint64_t few_values = 4096;

Statistics statistics_without_nan(engine::Passes& passes, const Samples& samples) {
  const Statistics all = engine::find_statistics(passes, {array(samples)}).front();
  if (!std::isnan(all.max)) return all;
  const Axis numbers = Axis::variable({-HUGE_VALL, HUGE_VALL});
  return engine::find_statistics(passes, {array(samples), {array(samples)}, {numbers}}).front();
}

}  // namespace

Summariser::Summariser(const io::Contents& contents, std::span<const double> percents, Of wanted,
                       Engine& engine, const Options& options)
    : percents_(percents.begin(), percents.end()),
      channels_(wanted == Of::all ? 0 : contents.channels.size()),
      engine_(engine),
      passes_{engine::impl_of(engine), options} {
  Quantiles quantiles{.q = percents_, .skip_nan = true};
  for (double& q : quantiles.q) q /= 100;
  const engine::Selection selection(
      {contents.fields.front().type, quantiles}, {1, 1},
      channels_ <= most_roomy_groups ? engine::Selection::unknown_size : few_values);
  for (std::size_t channel = 0; channel < channels_; ++channel)
    groups_.push_back({{contents.channels[channel], {}, 0, 0, {}}, selection});
  if (wanted != Of::channels && channels_ != 1) groups_.push_back({{}, selection});
}

std::vector<report::Summary> Summariser::summarise(CountInput& input) {
  const auto is_done = [](const Group& group) { return group.selection.is_done(); };
  const bool takes_one_pass = groups_.front().selection.most_passes() == 1;
  if (!takes_one_pass) input.keep_samples([this](const io::Block& block) { outline(block); });
  for (bool is_first = true;
       is_first || (input.can_be_read_again() && !std::ranges::all_of(groups_, is_done));
       is_first = false) {
    for (Group& group : groups_) group.buckets.assign(group.selection.sieve().words(), 0);
    input.for_each_block("measuring", [&](const io::Block& block) {
      if (is_first) take_first(block);
      sift(block);
    });
    for (Group& group : groups_) group.selection.advance(group.buckets);
  }
  if (!passes_.report.note.empty()) say(passes_.report.note);
  std::vector<report::Summary> summaries;
  for (const Group& group : groups_)
    summaries.emplace_back(group.summary).percentiles = percentiles_of(group);
  return summaries;
}

template <class Visit>
void Summariser::for_each_group(const io::Block& block, const Visit& visit) {
  if (channels_ > 0) visit(groups_[block.channel]);
  if (groups_.size() > channels_) visit(groups_.back());
}

void Summariser::take_first(const io::Block& block) {
  const std::uint64_t samples = block.columns.empty() ? 0 : block.columns.front().count;
  const Statistics own =
      samples > 0 ? statistics_without_nan(passes_, block.columns.front()) : Statistics();
  for_each_group(block, [&](Group& group) {
    group.summary.numbers += own;
    group.summary.nan += samples - own.count + block.missing;
    group.summary.ignored += block.ignored;
  });
}

void Summariser::sift(const io::Block& block) {
  if (block.columns.empty()) return;
  for_each_group(block, [&](Group& group) {
    if (group.selection.is_done()) return;
    engine::sift(passes_, {array(block.columns.front())}, group.selection.sieve(), group.buckets);
  });
}

void Summariser::outline(const io::Block& block) {
  if (block.columns.empty()) return;
  for_each_group(block, [&](Group& group) {
    if (!group.outline) group.outline.emplace(Axis::floating());
    engine_.fill(*group.outline, block.columns.front(), passes_.options);
  });
}

std::vector<report::Interval> Summariser::percentiles_of(const Group& group) const {
  std::vector<report::Interval> found(percents_.size());
  if (group.selection.is_done()) {
    group.selection.deliver([&](std::size_t index, Number value) {
      found[index] = {value, value};
    });
    return found;
  }
  const Statistics& numbers = group.summary.numbers;
  for (std::size_t index = 0; index < found.size(); ++index) {
    const auto [low, high] = group.outline.value().quantile_bounds(percents_[index] / 100);
    found[index] = {percents_[index] == 100 ? numbers.max : std::max(low, numbers.min),
                    percents_[index] == 0 ? numbers.min : std::min(high, numbers.max)};
  }
  return found;
}

}  // namespace cohist::cli
