#include "src/query/quantile_query.hpp"

#include <algorithm>
#include <utility>

#include "src/engine/engine_impl.hpp"
#include "src/engine/tuning.hpp"
#include "src/query/sampling.hpp"

namespace cohist::query {
namespace {

// Bounds on the memory that rows take when they go together.
constexpr std::uint64_t most_selected_words = 1 << 20;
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

}  // namespace

QuantileQuery::QuantileQuery(QuantileRule rule, Grouping grouping, Expected expected)
    : rule_(std::move(rule)),
      grouping_(std::move(grouping)),
      groups_(grouping_.cells()),
      expected_(expected),
      found_(rule_, groups_.groups()) {}

Selection& QuantileQuery::selection() const {
  return selection_ ? *selection_ : selection_.emplace(rule_, groups_, expected_);
}

std::span<std::uint64_t> QuantileQuery::buckets() {
  buckets_.resize(selection().sieve().words());
  return buckets_;
}

void QuantileQuery::see_whole(const Block& block, Runner& runner) {
  const GroupedValues input = grouping_.values_in(block);
  engine::Input described = runner.engine.describe_values(input, engine::Segments::rows);
  is_done_ = groups_.groups() == 0 || rule_.q.empty();
  if (is_done_) return;
  const std::uint64_t length = described.samples / groups_.rows;
  const Memory memory = described.location.memory;
  const bool asks_for_gpu =
      engine::Settings(runner.options, described).gpu_need >= engine::GpuNeed::if_usable;
  const bool copies_rows =
      input.axes.empty() && length > 0 &&
      (memory == Memory::device ? length <= kernels::max_sorted_keys
                                : length <= tuning::longest_copied_row && !asks_for_gpu);
  const std::uint64_t ranks = 2 * rule_.q.size();
  std::uint64_t most_rows = 1;  // that go together
  if (copies_rows) {
    most_rows = most_selected_words / (ranks + kernels::RowRanks::leading_words);
  } else if (!input.axes.empty() || length <= (asks_for_gpu ? tuning::shortest_gpu_row : 0)) {
    most_rows = most_sifted_ranks / ranks / groups_.row_bins;
  }
  if (groups_.rows > std::max<std::uint64_t>(most_rows, 1))
    return answer_in_parts(block, most_rows, runner);
  if (copies_rows) return select_rows(described, runner);

  expected_ = {described.samples, Passes::cheap};
  selection_.reset();
  if (const std::optional samples = contiguous_values(runner, input)) {
    if (std::optional sampled = sieve_from_sample(runner, *samples, memory, rule_))
      selection().start_with(std::move(*sampled));
  }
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
    found_.place(std::move(part).finish(), groups_.groups() / size * first);
  }
  is_done_ = true;
}

void QuantileQuery::select_rows(engine::Input& described, Runner& runner) {
  const kernels::RowRanks ranks{
      static_cast<std::uint32_t>(2 * rule_.q.size()), rule_.nans == Nans::skipped,
      [this](std::uint64_t ranked, std::span<std::uint32_t> found) {
        for (std::size_t quantile = 0; quantile < rule_.q.size(); ++quantile) {
          const Position position = rule_.position(quantile, ranked);
          found[2 * quantile] = static_cast<std::uint32_t>(position.low);
          found[2 * quantile + 1] = static_cast<std::uint32_t>(position.high);
        }
      }};
  const engine::TakeRows take_rows = [&](const std::uint64_t* totals) {
    for (std::uint64_t row = 0; row < groups_.rows; ++row, totals += ranks.row_words()) {
      const std::uint64_t* const keys = totals + kernels::RowRanks::leading_words;
      found_.set(rule_, row, {totals[0], totals[1]}, [keys](std::size_t quantile, const Position&) {
        return std::pair(keys[2 * quantile], keys[2 * quantile + 1]);
      });
    }
  };
  runner.record(runner.engine.select_rows(described, ranks, take_rows, runner.options));
  is_done_ = true;
}

void QuantileQuery::add(const Block& block, Runner& runner) {
  if (is_done_) return;
  sift(runner, grouping_.values_in(block), selection().sieve(), buckets());
}

void QuantileQuery::advance() {
  if (is_done_) return;
  selection().advance(buckets());
  buckets_.clear();
  is_done_ = selection().is_done();
}

void QuantileQuery::save(Message& message) const {
  selection().save(message);
  message.push_back(buckets_.empty() ? 0 : 1);
  if (!buckets_.empty()) put_cells(message, buckets_, kernels::words_in<kernels::Bucket>);
}

void QuantileQuery::merge(MessageReader& message) {
  selection().restore(message);
  is_done_ = selection().is_done();
  if (message.next() == 0) return;
  const std::span own = buckets();
  message.take_cells(own.size(), kernels::words_in<kernels::Bucket>,
                     [&](std::size_t first, std::span<const std::uint64_t> words) {
                       kernels::cpu::add_words(kernels::Summing::buckets, words, &own[first]);
                     });
}

FoundQuantiles QuantileQuery::finish() && {
  if (selection_) selection_->deliver(found_);
  return std::move(found_);
}

}  // namespace cohist::query
