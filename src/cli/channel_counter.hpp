#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "src/cli/channel_ranges.hpp"
#include "src/cli/groups.hpp"
#include "src/experiment/joint_reference.hpp"
#include "src/query/count_query.hpp"
#include "src/report/result.hpp"

namespace cohist::cli {

/// A histogram for each channel or group, with what `count` adds: --place, --verify and --clamp.
///
/// Only a table's last row shows whether all its weights are integers. Exact sums serve either way.
class ChannelCounter final : public query::Query {
 public:
  /// It is done at once if `ranges` has counted by value.
  ChannelCounter(const CountRequest& request, const CountInput& input, std::vector<Axis> axes,
                 const ChannelRanges& ranges, const Groups* groups);

  void add(const query::Block& block, query::Runner& runner) override;
  void advance() override;

  [[nodiscard]] const Report& runs() const { return counts_.runs; }
  [[nodiscard]] report::Result finish();

 private:
  [[nodiscard]] bool is_plain() const { return axes_.size() == 1 && !request_.reading.weights; }
  void add_to_channel(const query::Block& block, query::Runner& runner);
  void add_to_reference(const query::Block& block);
  void verify(const Histogram& histogram, std::size_t channel) const;
  void clamp(Histogram& histogram, report::Result& result) const;

  const CountRequest& request_;
  const CountInput& input_;
  const Groups* groups_;
  std::optional<GroupCensus> census_;
  std::vector<Axis> axes_;
  Layout layout_;
  EachChannel<query::CountQuery> counts_;
  std::vector<experiment::Reference> references_;
  std::deque<experiment::JointReference> joint_references_;
  bool has_real_weights_ = false;
};

/// Of signed integer weights, with a message that names the way out if a sum does not fit.
[[nodiscard]] Histogram finish_integers(const query::CountQuery& sums);

}  // namespace cohist::cli
