#include "src/cli/groups.hpp"

#include <algorithm>
#include <numeric>

#include "src/core/labels.hpp"
#include "src/core/number_text.hpp"
#include "src/core/sample_values.hpp"
#include "src/io/group_keys.hpp"
#include "src/query/label_query.hpp"

namespace cohist::cli {
namespace {

// With more, the copies would take much memory, and with fewer, many groups would get tiny blocks.
constexpr std::uint64_t most_split_records = 1 << 23;

}  // namespace

Groups::Groups(CountInput& input, query::Runner& runner) : owner_(input.keys()) {
  input.purpose = "finding the groups";
  if (!owner_) {
    find_labels(input, runner);
    return;
  }
  input.for_each([](const query::Block&) {}, query::Later::likely);
  const std::vector<std::string_view> keys = owner_->all();
  order_ = io::order_of(keys);
  keys_.resize(keys.size());
  std::ranges::transform(order_, keys_.begin(), [&](std::uint32_t bin) { return keys[bin]; });
  if (size() > 0) axis_ = Axis::integer(size(), 0, static_cast<Number>(size()));
}

void Groups::find_labels(CountInput& input, query::Runner& runner) {
  const SampleType type = input.group_type();
  query::LabelQuery query(type);
  run(query, input, runner, query::Later::likely);
  std::vector<std::uint64_t> labels = std::move(query).finish();
  if (labels.size() > io::max_groups)
    throw Error("--labels has over 4,194,304 different labels, which is the limit");
  std::ranges::sort(labels, {}, [type](std::uint64_t bits) { return core::value_of(type, bits); });
  for (const std::uint64_t bits : labels) labels_.push_back(core::value_of(type, bits));
  order_.resize(labels.size());
  std::iota(order_.begin(), order_.end(), 0);
  if (size() == 0) return;
  const bool has_gaps = labels_.back() - labels_.front() >= static_cast<Number>(size());
  axis_ = has_gaps ? core::Labels::axis_of(labels)
                   : Axis::integer(size(), labels_.front(), labels_.back() + 1);
}

std::vector<std::string> Groups::key_at(std::size_t place) const {
  if (!owner_) return {core::exact_text(labels_[place])};
  __builtin_prefetch(keys_[std::min(place + 1, size() - 1)].data());
  const std::vector<std::string_view> cells = io::cells_in(keys_[place]);
  return {cells.begin(), cells.end()};
}

GroupCensus::GroupCensus(const Groups& groups, std::size_t channels)
    : queries_(CountInput::kinds_of_record * channels), axis_(groups.axis()) {}

void GroupCensus::add(const query::Block& block, query::Runner& runner) {
  std::optional<query::CountQuery>& own = queries_.at(block.channel);
  const Options& asked = runner.options;
  const Options on_cpu{.threads = asked.threads > 0U ? asked.threads : std::nullopt, .blocks = 0};
  query::Runner unreported(runner.engine, on_cpu);
  (own ? *own : own.emplace(Layout{{axis_}})).add({{{block.records.columns.front()}}}, unreported);
}

void GroupCensus::advance() {
  for (std::optional<query::CountQuery>& own : queries_)
    counts_.push_back(own ? std::optional(std::move(*own).finish()) : std::nullopt);
  is_done_ = true;
}

CountInput::Census GroupCensus::of(std::size_t channel, std::uint32_t bin) const {
  const auto count_of = [&](std::size_t kind) -> std::uint64_t {
    const std::optional<Histogram>& own =
        counts_[kind * counts_.size() / CountInput::kinds_of_record + channel];
    return own ? own->counts()[bin] : 0;
  };
  return {count_of(0), count_of(1), count_of(2)};
}

void split_by_group(const query::Block& block, std::size_t groups, const query::TakeBlock& take) {
  const std::span all(static_cast<const std::uint32_t*>(block.records.columns.front().data),
                      query::records_in(block.records));
  for (std::size_t first = 0; first < all.size(); first += most_split_records) {
    const std::span some =
        all.subspan(first, std::min<std::size_t>(most_split_records, all.size() - first));
    std::vector<std::uint32_t> starts(groups + 1);
    for (const std::uint32_t group : some) ++starts.at(group + 1);
    std::inclusive_scan(starts.begin(), starts.end(), starts.begin());

    query::Block own = without_groups(block);
    std::vector<std::vector<std::byte>> copies;
    query::for_each_array(own.records, [&](const Array& array) {
      std::byte* const to = copies.emplace_back(some.size() * size_of(array.type)).data();
      std::vector next = starts;
      core::with_bits_of(array.type, [&]<class Bits>(Bits) {
        const Bits* from = static_cast<const Bits*>(array.data) + first;
        for (const std::uint32_t group : some) reinterpret_cast<Bits*>(to)[next[group]++] = *from++;
      });
    });
    for (own.channel = 0; own.channel < groups; ++own.channel) {
      const std::uint32_t start = starts[own.channel];
      if (start == starts[own.channel + 1]) continue;
      auto copy = copies.begin();
      query::for_each_array(own.records, [&](Array& array) {
        array.data = &(*copy++)[start * size_of(array.type)];
        array.shape = {starts[own.channel + 1] - start};
      });
      take(own);
    }
  }
}

}  // namespace cohist::cli
