#include "src/query/quantile_query.hpp"

#include <algorithm>
#include <utility>

#include "src/engine/engine_impl.hpp"
#include "src/engine/tuning.hpp"
#include "src/query/rows.hpp"
#include "src/query/sampling.hpp"

namespace cohist::query {
namespace {

// A bound on the memory that rows take when they are sifted together.
constexpr std::uint64_t most_sifted_ranks = 1 << 13;

/// Keeps some indices of one dimension, in all the arrays.
Block slice_of(Block block, std::size_t dimension, support::Range indices) {
  for_each_array(block.records, [&](Array& array) {
    array.strides = strides_of(array);
    array.data = static_cast<const std::byte*>(array.data) +
                 static_cast<std::int64_t>(indices.begin) * array.strides[dimension];
    array.shape[dimension] = indices.size();
  });
  return block;
}

/// Whether a thread or a block takes each row in less time than all of them take passes.
bool selects_singly(const engine::Input& described, std::uint64_t quantiles) {
  const auto& records = std::get<kernels::RecordLayout>(described.arrays);
  const std::uint64_t length = records.segment_records.value();
  const std::uint64_t rows = records.segments;
  const std::uint32_t bytes = records.numbers().bytes;
  const bool interleave = rows > 1 && kernels::cpu::Panel::rows_interleave(records);
  if (records.weighs_values) return length <= tuning::longest_weighted_row;
  if (described.location.memory == Memory::device) {
    const auto reads = static_cast<double>(quantiles) * static_cast<double>(described.samples) *
                       (interleave ? tuning::reads_across : 1);
    const double passes =
        tuning::reads_for_passes +
        static_cast<double>(rows) *
            (tuning::reads_for_row + static_cast<double>(quantiles) * tuning::reads_for_quantile);
    return length <= tuning::longest_sorted_row ||
           (bytes == 2 && length * quantiles <= tuning::longest_row_of_shorts) ||
           (length <= tuning::longest_row_of_block * std::min(rows, tuning::rows_to_fill_gpu) &&
            (quantiles <= tuning::few_quantiles || reads <= std::min(passes, tuning::most_reads)));
  }
  if (interleave) {
    if (length <= kernels::cpu::RowSelector::longest_interleaved_row) return true;
    // Such rows cannot be sampled, so copying them pays for as long as there is room.
    const bool can_read_across =
        described.bytes() <= tuning::most_bytes_read_across ||
        std::abs(records.numbers().strides[0]) <= tuning::longest_step_read_across;
    return can_read_across && (length <= tuning::longest_row_of_many ||
                               (bytes > 2 && 3 * described.bytes() <= tuning::most_copied_bytes));
  }
  // A pass over 16-bit values has a table to clear and add up for each thread.
  if (bytes == 2) return length <= tuning::longest_row_of_shorts;
  return length <= std::min(tuning::longest_row_of_thread * rows *
                                support::divide_up(quantiles, tuning::few_quantiles / 4),
                            tuning::longest_row_of_many);
}

}  // namespace

QuantileQuery::QuantileQuery(QuantileRule rule, Grouping grouping, Expected expected)
    : rule_(std::move(rule)),
      grouping_(std::move(grouping)),
      groups_(grouping_.cells()),
      expected_(expected) {
  if (grouping_.has_weights) rule_.weigh();
}

Selection& QuantileQuery::selection() const {
  return selection_ ? *selection_ : selection_.emplace(rule_, groups_, expected_);
}

FoundQuantiles& QuantileQuery::found() {
  return found_ ? *found_ : found_.emplace(rule_, groups_.groups());
}

std::span<std::uint64_t> QuantileQuery::buckets() {
  buckets_.resize(selection().sieve().words());
  return buckets_;
}

core::ExactSums& QuantileQuery::weighted_buckets() {
  if (weighted_buckets_) return *weighted_buckets_;
  return weighted_buckets_.emplace(weighted_sums_of(selection().sieve().buckets));
}

void QuantileQuery::sift_all(const GroupedValues& input, Runner& runner) {
  if (!rule_.is_weighted) return sift(runner, input, selection().sieve(), buckets());
  sift(runner, input, selection().sieve(), rule_.nans == Nans::skipped, weighted_buckets());
}

void QuantileQuery::see_whole(const Block& block, Runner& runner) {
  const GroupedValues input = grouping_.values_in(block);
  engine::Input described = runner.engine.describe_values(input, engine::Segments::rows);
  is_done_ = groups_.groups() == 0 || rule_.q.empty();
  if (is_done_) return;
  expected_ = {described.samples, Passes::cheap};
  selection_.reset();
  const bool is_on_device = described.location.memory == Memory::device;
  if (out != nullptr && is_on_device) runner.engine.check_is_beside(described, out, found_bytes());
  if (described.samples == 0) return;

  // Only buckets add up over both processors.
  const bool is_split = !is_on_device && engine::Settings(runner.options, described).gpu_need >=
                                             engine::GpuNeed::if_usable;
  const bool needs_keys =
      rule_.denominator > 0 && size_of(rule_.type) == 8 && !core::is_floating(rule_.type);
  if (!is_split && !needs_keys && input.axes.empty() && selects_singly(described, rule_.q.size())) {
    found_ = select_rows(runner, described, rule_, {}, out);
    is_done_ = found_->is_certain;
    if (is_done_) return;
    found_.reset();
  }
  if (!is_split && !needs_keys && !input.axes.empty()) {
    selection_.emplace(rule_, groups_, expected_,
                       select_in_bins(runner, input, groups_, rule_, found()));
    take_passes(input, runner);
  } else if (const std::uint64_t together = rows_at_once(described, is_split);
             groups_.rows > together) {
    answer_in_parts(block, together, runner);
  } else if (const std::optional samples =
                 input.weights ? std::nullopt : contiguous_values(runner, input)) {
    take_passes(*samples, described.location, is_split, runner);
  } else if (!is_split) {
    take_passes(input, runner);
  }
  if (out == nullptr) return;
  if (selection_) selection_->deliver(found());
  selection_.reset();
  if (!is_on_device) return void(std::ranges::copy(found().values.bytes(), out));
  runner.engine.copy_to_device(out, found().values.bytes(), described.location);
}

std::uint64_t QuantileQuery::found_bytes() const {
  return rule_.q.size() * groups_.groups() * size_of(rule_.stored_type);
}

/// A row that lies by itself can be sampled. Otherwise rows share the cost of each pass.
std::uint64_t QuantileQuery::rows_at_once(const engine::Input& described, bool is_split) const {
  const auto& records = std::get<kernels::RecordLayout>(described.arrays);
  const bool uses_gpu = is_split || described.location.memory == Memory::device;
  if (grouping_.axes.empty() && !rule_.is_weighted &&
      !kernels::cpu::Panel::rows_interleave(records) &&
      (!uses_gpu || records.segment_records.value() > tuning::shortest_gpu_row))
    return 1;
  return std::max<std::uint64_t>(most_sifted_ranks / (2 * rule_.q.size()) / groups_.row_bins, 1);
}

void QuantileQuery::answer_in_parts(const Block& block, std::uint64_t most_rows, Runner& runner) {
  const auto is_cut = [](std::uint64_t size) { return size > 1; };
  const auto dimension = static_cast<std::size_t>(std::ranges::find_if(grouping_.batch, is_cut) -
                                                  grouping_.batch.begin());
  const std::uint64_t size = grouping_.batch[dimension];
  const std::uint64_t step = std::max<std::uint64_t>(most_rows / (groups_.rows / size), 1);
  Grouping grouping = grouping_;
  for (std::uint64_t first = 0; first < size; first += step) {
    const support::Range indices{first, std::min(first + step, size)};
    grouping.batch[dimension] = indices.size();
    QuantileQuery part(rule_, grouping);
    run(part, slice_of(block, dimension, indices), runner);
    found().place(std::move(part).finish(), groups_.groups() / size * first);
  }
  is_done_ = true;
}

void QuantileQuery::take_passes(const Samples& samples, const engine::InputLocation& location,
                                bool is_split, Runner& runner) {
  std::optional sampled = sieve_from_sample(runner, samples, location.memory, rule_);
  if (sampled) selection().start_with(*sampled);
  if (is_split) return;
  const std::uint64_t room = sampled ? room_to_keep(*sampled, samples) : 0;
  if (room == 0) return take_passes({array(samples)}, runner);

  // What falls into the sampled brackets is kept, and most likely has all the ranks.
  const engine::Scratch memory = runner.engine.scratch(location, room * size_of(samples.type));
  sift(runner, {array(samples)}, *sampled, buckets(), {memory.get(), room});
  const Samples kept{memory.get(), sampled->values_in(buckets()), samples.type};
  advance();
  if (is_done_) return;
  if (kept.count > room || !sampled->covers(selection().sieve()))
    return take_passes({array(samples)}, runner);
  Runner unreported(runner.engine, runner.options);
  take_passes({array(kept)}, unreported);
}

/// Once few values are left in many brackets, gathering them is the last pass.
void QuantileQuery::take_passes(const GroupedValues& input, Runner& runner) {
  for (is_done_ = selection().is_done(); !is_done_; advance()) {
    if (const std::optional last = selection().gathering()) {
      selection().resolve(last->select(runner, input, QuantileRule::of_bits(rule_.type)).values);
      is_done_ = true;
      return;
    }
    sift_all(input, runner);
  }
}

void QuantileQuery::add(const Block& block, Runner& runner) {
  if (is_done_) return;
  sift_all(grouping_.values_in(block), runner);
}

void QuantileQuery::advance() {
  if (is_done_) return;
  rule_.is_weighted ? selection().advance(weighted_buckets()) : selection().advance(buckets());
  weighted_buckets_.reset();
  buckets_.clear();
  is_done_ = selection().is_done();
}

void QuantileQuery::save(Message& message) const {
  selection().save(message);
  message.push_back(buckets_.empty() && !weighted_buckets_ ? 0 : 1);
  if (weighted_buckets_) put_sums(message, *weighted_buckets_);
  if (!buckets_.empty()) put_cells(message, buckets_, kernels::words_in<kernels::Bucket>);
}

void QuantileQuery::merge(MessageReader& message) {
  selection().restore(message);
  is_done_ = selection().is_done();
  if (message.next() == 0) return;
  if (rule_.is_weighted) return take_sums(message, weighted_buckets());
  const std::span own = buckets();
  message.take_cells(own.size(), kernels::words_in<kernels::Bucket>,
                     [&](std::size_t first, std::span<const std::uint64_t> words) {
                       kernels::cpu::add_words(kernels::Summing::buckets, words, &own[first]);
                     });
}

FoundQuantiles QuantileQuery::finish() && {
  if (selection_) selection_->deliver(found());
  support::require(found().weightless_groups == 0 || !grouping_.axes.empty(),
                   "the weights were all zero, so there is no quantile");
  return std::move(found());
}

}  // namespace cohist::query
