#include "src/cli/channel_counter.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <utility>

#include "cohist/error.hpp"
#include "src/core/sample_values.hpp"
#include "src/core/slots.hpp"
#include "src/experiment/placed.hpp"
#include "src/report/values.hpp"

namespace cohist::cli {
namespace {

/// On several axes the tallies do not say which end bin a sample is nearest, so those reach out.
Axis without_ends(const Axis& axis) {
  std::vector<Number> edges{-HUGE_VALL};
  for (std::size_t index = 1; index < axis.bins(); ++index) edges.push_back(axis.edge(index));
  edges.push_back(HUGE_VALL);
  return Axis::sorted(std::move(edges));
}

}  // namespace

ChannelCounter::ChannelCounter(const CountRequest& request, const CountInput& input,
                               std::vector<Axis> axes, const ChannelRanges& ranges,
                               const Groups* groups)
    : request_(request),
      input_(input),
      groups_(groups),
      axes_(std::move(axes)),
      layout_{axes_, request.reading.weights ? Weights::reals : Weights::none} {
  if (request.clamp && axes_.size() > 1)
    std::ranges::transform(axes_, layout_.axes.begin(), without_ends);
  const std::size_t channels =
      groups != nullptr ? groups->size() : input.contents().channels.size();
  if (groups != nullptr) census_.emplace(*groups, 1);
  if (ranges.is_by_value()) {
    for (const query::RangeQuery& own : ranges.each.queries)
      counts_.queries.emplace_back(layout_, own);
    counts_.runs = ranges.each.runs;
    is_done_ = true;
    return;
  }
  counts_.make(channels, layout_);
  if (!request_.verify) return;
  if (is_plain()) {
    references_.assign(channels, experiment::Reference(axes_.front()));
  } else {
    while (joint_references_.size() < channels) joint_references_.emplace_back(layout_.axes);
  }
}

void ChannelCounter::add(const query::Block& block, query::Runner& runner) {
  if (!census_) return add_to_channel(block, runner);
  census_->add(block, runner);
  if (block.channel == 0)
    split_by_group(block, groups_->size(),
                   [&](const query::Block& own) { add_to_channel(own, runner); });
}

void ChannelCounter::advance() {
  if (census_) census_->advance();
  is_done_ = true;
}

void ChannelCounter::add_to_channel(const query::Block& block, query::Runner& runner) {
  if (block.records.weights && core::is_floating(block.records.weights->type))
    has_real_weights_ = true;
  const int device = experiment::first_device(runner.options.devices);
  std::vector<experiment::Placed> copies;
  query::Block placed = block;
  query::for_each_array(placed.records, [&](Array& own) {
    own = array(copies.emplace_back(samples_of(own), request_.place, device).samples());
  });
  counts_.add(placed, runner);
  if (request_.verify) add_to_reference(block);
}

void ChannelCounter::add_to_reference(const query::Block& block) {
  std::vector<Samples> columns(block.records.columns.size());
  std::ranges::transform(block.records.columns, columns.begin(), samples_of);
  if (is_plain()) return references_[block.channel].add(columns.front());
  const std::optional<Array>& weights = block.records.weights;
  joint_references_[block.channel].add(
      columns, weights ? std::optional(samples_of(*weights)) : std::nullopt);
}

report::Result ChannelCounter::finish() {
  const io::Contents& contents = input_.contents();
  report::Result result{{}, {}, !core::is_floating(contents.fields.front().type)};
  for (const io::Field& field : contents.fields) result.labels.push_back(field.label);
  if (census_) result.notes.key_columns = request_.reading.group_by;
  for (std::uint32_t index = 0; index < counts_.queries.size(); ++index) {
    const std::uint32_t channel = census_ ? groups_->order()[index] : index;
    const CountInput::Census census = census_ ? census_->of(0, channel) : input_.census()[channel];
    query::CountQuery& own = counts_.queries[channel];
    const bool sums_integers = request_.reading.weights && !has_real_weights_;
    Histogram histogram = sums_integers ? finish_integers(own) : std::move(own).finish();
    if (request_.verify) verify(histogram, channel);
    if (census.missing > 0) histogram.writable_row<std::uint64_t>().nan += census.missing;
    if (request_.clamp) clamp(histogram, result);
    result.channels.push_back(
        {census_ ? report::name_of_group(groups_->key_at(index)) : contents.channels[channel],
         std::move(histogram), census.ignored});
  }
  return result;
}

void ChannelCounter::verify(const Histogram& histogram, std::size_t channel) const {
  const std::optional<std::string> difference =
      is_plain() ? references_[channel].difference(histogram)
                 : joint_references_[channel].difference(histogram);
  if (difference) throw Error("verification failed: " + *difference);
}

void ChannelCounter::clamp(Histogram& histogram, report::Result& result) const {
  if (axes_.size() == 1) {
    const report::Values values(histogram);
    result.integers = result.integers && values.underflow() == 0 && values.overflow() == 0;
    return histogram.clamp();
  }
  Histogram with_ends(Layout{axes_, histogram.layout().weights});
  const core::Slots slots = core::Slots::for_writing(with_ends);
  std::memcpy(slots.data, core::Slots(histogram).data, slots.words() * sizeof(std::uint64_t));
  histogram = std::move(with_ends);
  result.integers = false;
}

Histogram finish_integers(const query::CountQuery& sums) {
  try {
    return sums.finish_as_integers();
  } catch (const Overflow&) {
    throw Overflow(
        "a sum of the integer weights does not fit 64 bits; count with --dtype f64 to sum them as "
        "doubles");
  }
}

}  // namespace cohist::cli
