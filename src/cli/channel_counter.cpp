#include "src/cli/channel_counter.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <utility>

#include "cohist/error.hpp"
#include "src/core/sample_values.hpp"
#include "src/core/slots.hpp"
#include "src/experiment/placed.hpp"
#include "src/report/joined_report.hpp"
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

ChannelCounter::ChannelCounter(const CountRequest& request, const io::Contents& contents,
                               std::vector<Axis> axes, Engine& engine)
    : request_(request),
      options_(request.options),
      engine_(engine),
      axes_(std::move(axes)),
      missing_(contents.channels.size()) {
  options_.trace = request.trace.has_value();
  Layout layout{axes_, request.reading.weights ? Weights::reals : Weights::none};
  if (request.clamp && axes_.size() > 1)
    std::ranges::transform(axes_, layout.axes.begin(), without_ends);
  result = {{}, {}, !core::is_floating(contents.fields.front().type)};
  for (const io::Field& field : contents.fields) result.labels.push_back(field.label);
  for (const std::string& name : contents.channels) {
    result.channels.push_back({name, Histogram(layout)});
    if (request.verify && is_plain()) references_.emplace_back(axes_.front());
  }
  if (request.verify && !is_plain()) joint_reference_.emplace(layout.axes);
  if (request.reading.weights) exact_sums_.emplace(layout.axes);
}

void ChannelCounter::add(const io::Block& block) {
  report::Channel& channel = result.channels[block.channel];
  channel.ignored += block.ignored;
  if (!block.weights) missing_[block.channel] += block.missing;
  if (block.columns.empty() && !block.weights) return;
  fill(channel.histogram, block);
  if (!references_.empty()) references_[block.channel].add(block.columns.front());
  if (joint_reference_) {
    joint_reference_->add(block.columns, block.weights,
                          block.columns.empty() ? block.missing : block.columns.front().count);
  }
}

void ChannelCounter::fill(Histogram& histogram, const io::Block& block) {
  const int device = experiment::first_device(options_.devices);
  std::vector<experiment::Placed> copies;
  const auto placed = [&](const Samples& samples) {
    return array(copies.emplace_back(samples, request_.place, device).samples());
  };
  Records records;
  const std::vector<float> missing(block.columns.empty() ? block.missing : 0, NAN);
  const std::vector<Samples> columns =
      block.columns.empty() ? std::vector(axes_.size(), samples(missing)) : block.columns;
  for (const Samples& column : columns) records.columns.push_back(placed(column));
  if (block.weights) records.weights = placed(*block.weights);
  report::append(run, engine_.fill(histogram, records, options_));
  if (exact_sums_ && core::is_floating(block.weights->type)) exact_sums_.reset();
  if (exact_sums_) exact_sums_->add(columns, *block.weights, engine_, request_.options);
}

void ChannelCounter::finish() {
  if (exact_sums_) result.channels.front().histogram = std::move(*exact_sums_).finish();
  for (std::size_t index = 0; index < result.channels.size(); ++index) {
    Histogram& histogram = result.channels[index].histogram;
    if (request_.verify) verify(index);
    if (missing_[index] > 0) histogram.writable_row<std::uint64_t>().nan += missing_[index];
    if (request_.clamp) clamp(histogram);
  }
}

void ChannelCounter::verify(std::size_t channel) const {
  const Histogram& histogram = result.channels[channel].histogram;
  const std::optional<std::string> difference = is_plain()
                                                    ? references_[channel].difference(histogram)
                                                    : joint_reference_->difference(histogram);
  if (difference) throw Error("verification failed: " + *difference);
}

void ChannelCounter::clamp(Histogram& histogram) {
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

}  // namespace cohist::cli
