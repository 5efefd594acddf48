#pragma once

#include <optional>
#include <vector>

#include "src/cli/channel_ranges.hpp"
#include "src/experiment/joint_reference.hpp"
#include "src/query/count_query.hpp"
#include "src/report/result.hpp"

namespace cohist::cli {

/// A histogram for each channel, with what `count` adds: --place, --verify and --clamp.
///
/// Only a table's last row shows whether all its weights are integers. They are summed as that
/// until one is not, and then the count starts again.
class ChannelCounter final : public query::Query {
 public:
  /// It is done at once if `ranges` has counted by value.
  ChannelCounter(const CountRequest& request, const CountInput& input, std::vector<Axis> axes,
                 const ChannelRanges& ranges);

  void add(const query::Block& block, query::Runner& runner) override;
  void advance() override;
  [[nodiscard]] query::Later later() const override;

  [[nodiscard]] const Report& runs() const { return counts_.runs; }
  [[nodiscard]] report::Result finish();

 private:
  [[nodiscard]] bool is_plain() const { return axes_.size() == 1 && !request_.reading.weights; }
  void start(Weights weights);
  void add_to_reference(const query::Block& block);
  void verify(const Histogram& histogram, std::size_t channel) const;
  void clamp(Histogram& histogram, report::Result& result) const;

  const CountRequest& request_;
  const CountInput& input_;
  std::vector<Axis> axes_;
  Layout layout_;
  EachChannel<query::CountQuery> counts_{0, layout_};
  std::vector<experiment::Reference> references_;
  std::optional<experiment::JointReference> joint_reference_;
  bool starts_again_ = false;
};

/// With a message that names the way out, if an integer sum does not fit.
[[nodiscard]] Histogram finish_sums(query::CountQuery& sums);

}  // namespace cohist::cli
