// The groups of --group-by and --labels.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "src/cli/count_input.hpp"
#include "src/query/count_query.hpp"

namespace cohist::cli {

/// Those that occur in an input. Each has a bin of one axis.
class Groups {
 public:
  /// Takes a pass over the input.
  Groups(CountInput& input, query::Runner& runner);

  [[nodiscard]] std::size_t size() const { return order_.size(); }
  [[nodiscard]] const Axis& axis() const { return axis_; }

  /// The bins, as they are to be listed.
  [[nodiscard]] const std::vector<std::uint32_t>& order() const { return order_; }
  [[nodiscard]] std::vector<std::string> key_at(std::size_t place) const;  ///< in that list

 private:
  void find_labels(CountInput& input, query::Runner& runner);

  Axis axis_ = Axis::integer(1, 0, 1);
  std::vector<std::uint32_t> order_;
  std::shared_ptr<const io::GroupKeys> owner_;  // of the keys' text
  std::vector<std::string_view> keys_;          // as listed
  std::vector<Number> labels_;
};

/// The records of each group, as CountInput has them for all.
class GroupCensus final : public query::Query {
 public:
  GroupCensus(const Groups& groups, std::size_t channels);

  void add(const query::Block& block, query::Runner& runner) override;
  void advance() override;
  [[nodiscard]] CountInput::Census of(std::size_t channel, std::uint32_t bin) const;

  [[gnu::always_inline]] void prefetch(std::uint32_t bin) const {
    for (const std::optional<Histogram>& own : counts_) {
      if (own) __builtin_prefetch(&own->counts()[bin]);
    }
  }

 private:
  std::vector<std::optional<query::CountQuery>> queries_;  // by the blocks' channel
  Axis axis_;
  std::vector<std::optional<Histogram>> counts_;
};

/// Parts a block of a table into one for each of so many groups, with its number as the channel.
void split_by_group(const query::Block& block, std::size_t groups, const query::TakeBlock& take);

}  // namespace cohist::cli
