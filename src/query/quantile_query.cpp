#include "src/query/quantile_query.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <utility>

#include "src/query/sampling.hpp"

namespace cohist::engine {
namespace {

// Up to this length, one thread selects from a copy of a row in less time than two passes take.
constexpr std::uint64_t longest_copied_row = 1 << 16;

// From this length on, a row repays the launches of passes of its own.
constexpr std::uint64_t shortest_gpu_row = 1 << 22;

// Bounds on the memory that rows take when they go together.
constexpr std::uint64_t most_selected_words = 1 << 20;
constexpr std::uint64_t most_sifted_ranks = 1 << 13;

/// Keeps some indices of one dimension, in all the arrays.
GroupedValues slice_of(GroupedValues input, std::size_t dimension, support::Range indices) {
  const auto cut = [&](Array& array) {
    if (array.strides.empty()) {
      array.strides.resize(array.shape.size());
      std::exclusive_scan(array.shape.rbegin(), array.shape.rend(), array.strides.rbegin(),
                          size_of(array.type), std::multiplies{});
    }
    array.data = static_cast<const std::byte*>(array.data) +
                 static_cast<std::int64_t>(indices.begin) * array.strides[dimension];
    array.shape[dimension] = indices.size();
  };
  cut(input.values);
  for (std::vector<Array>* const arrays : {&input.columns, &input.keep, &input.skip})
    std::ranges::for_each(*arrays, cut);
  return input;
}

class Finder {
 public:
  Finder(Passes& passes, const QuantileRule& rule, const TakeQuantile& take)
      : passes_(passes), rule_(rule), take_(take) {}

  void find(const GroupedValues& input) {
    const GroupCells groups(input);
    Input described = passes_.engine.describe_values(input, Segments::rows);
    if (groups.groups() == 0 || rule_.q.empty()) return;
    const std::uint64_t length = described.samples / groups.rows;
    const bool on_device = described.location.memory == Memory::device;
    const bool asks_for_gpu = Settings(passes_.options, described).gpu_need >= GpuNeed::if_usable;
    copies_rows_ = input.axes.empty() && length > 0 &&
                   (on_device ? length <= kernels::max_sorted_keys
                              : length <= longest_copied_row && !asks_for_gpu);
    const std::uint64_t ranks = 2 * rule_.q.size();
    if (copies_rows_) {
      most_rows_ = most_selected_words / (ranks + kernels::RowRanks::leading_words);
    } else if (!input.axes.empty() || length <= (asks_for_gpu ? shortest_gpu_row : 0)) {
      most_rows_ = most_sifted_ranks / ranks / groups.row_bins;
    }
    most_rows_ = std::max<std::uint64_t>(most_rows_, 1);
    if (copies_rows_ && groups.rows <= most_rows_) return select_rows(described, groups.rows);
    find_in_parts(input, 0);
  }

  std::uint64_t empty_groups = 0;

 private:
  /// The dimensions before this one have one index.
  // NOLINTNEXTLINE(misc-no-recursion): once for each dimension of the batch
  void find_in_parts(const GroupedValues& input, std::size_t dimension) {
    const std::uint64_t rows = GroupCells(input).rows;
    if (rows > most_rows_) {
      const std::uint64_t size = input.values.shape[dimension];
      const std::uint64_t step = std::max<std::uint64_t>(most_rows_ / (rows / size), 1);
      for (std::uint64_t first = 0; first < size; first += step)
        find_in_parts(slice_of(input, dimension, {first, std::min(first + step, size)}),
                      dimension + 1);
    } else if (copies_rows_) {
      Input described = passes_.engine.describe_values(input, Segments::rows);
      select_rows(described, rows);
    } else {
      sift_in_passes(input);
    }
  }

  void select_rows(Input& described, std::uint64_t rows) {
    const kernels::RowRanks ranks{
        static_cast<std::uint32_t>(2 * rule_.q.size()), rule_.nans == Nans::skipped,
        [this](std::uint64_t ranked, std::span<std::uint32_t> found) {
          for (std::size_t quantile = 0; quantile < rule_.q.size(); ++quantile) {
            const Position position = rule_.position(quantile, ranked);
            found[2 * quantile] = static_cast<std::uint32_t>(position.low);
            found[2 * quantile + 1] = static_cast<std::uint32_t>(position.high);
          }
        }};
    const TakeRows take_rows = [&](const std::uint64_t* totals) {
      for (std::uint64_t row = 0; row < rows; ++row) deliver_row(totals + row * ranks.row_words());
    };
    passes_.record(passes_.engine.select_rows(described, ranks, take_rows, passes_.options));
  }

  void deliver_row(const std::uint64_t* totals) {
    const std::uint64_t ranked = rule_.ranked(totals[0], totals[1]);
    empty_groups += totals[0] == (rule_.nans == Nans::skipped ? totals[1] : 0) ? 1U : 0U;
    if (ranked > 0 && ranked != std::exchange(last_ranked_, ranked)) {
      positions_.resize(rule_.q.size());
      for (std::size_t quantile = 0; quantile < rule_.q.size(); ++quantile)
        positions_[quantile] = rule_.position(quantile, ranked);
    }
    const std::uint64_t* keys = totals + kernels::RowRanks::leading_words;
    for (std::size_t quantile = 0; quantile < rule_.q.size(); ++quantile, keys += 2)
      take_(delivered_++, ranked > 0 ? rule_.value(positions_[quantile], keys[0], keys[1]) : NAN);
  }

  void sift_in_passes(const GroupedValues& input) {
    const GroupCells groups(input);
    const Input described = passes_.engine.describe_values(input, Segments::one);
    Selection selection(rule_, groups, described.samples);
    if (const std::optional samples = contiguous_values(described)) {
      std::optional sampled =
          sieve_from_sample(passes_, *samples, described.location.memory, rule_);
      if (sampled) selection.start_with(std::move(*sampled));
    }
    while (!selection.is_done()) {
      buckets_.assign(selection.sieve().words(), 0);
      sift(passes_, input, selection.sieve(), buckets_);
      selection.advance(buckets_);
    }
    empty_groups += selection.deliver(
        [this](std::size_t index, Number value) { take_(delivered_ + index, value); });
    delivered_ += groups.groups() * rule_.q.size();
  }

  Passes& passes_;
  const QuantileRule& rule_;
  const TakeQuantile& take_;
  bool copies_rows_ = false;
  std::uint64_t most_rows_ = 1;  // that go together
  std::size_t delivered_ = 0;
  std::uint64_t last_ranked_ = 0;
  std::vector<Position> positions_;  // for that many values
  std::vector<std::uint64_t> buckets_;
};

}  // namespace

std::uint64_t find_quantiles(Passes& passes, const GroupedValues& input, const QuantileRule& rule,
                             const TakeQuantile& take) {
  Finder finder(passes, rule, take);
  finder.find(input);
  return finder.empty_groups;
}

}  // namespace cohist::engine
