#pragma once

#include <optional>
#include <vector>

#include "cohist/engine.hpp"
#include "src/cli/commands.hpp"
#include "src/cli/exact_sums.hpp"
#include "src/experiment/joint_reference.hpp"
#include "src/io/block.hpp"
#include "src/io/source.hpp"
#include "src/report/result.hpp"

namespace cohist::cli {

/// Fills a histogram for each channel, block by block.
class ChannelCounter {
 public:
  ChannelCounter(const CountRequest& request, const io::Contents& contents, std::vector<Axis> axes,
                 Engine& engine);

  void add(const io::Block& block);

  void finish();

  report::Result result;
  Report run;

 private:
  [[nodiscard]] bool is_plain() const { return axes_.size() == 1 && !request_.reading.weights; }
  void fill(Histogram& histogram, const io::Block& block);
  void verify(std::size_t channel) const;
  void clamp(Histogram& histogram);

  const CountRequest& request_;
  Options options_;
  Engine& engine_;
  std::vector<Axis> axes_;
  std::vector<experiment::Reference> references_;
  std::optional<experiment::JointReference> joint_reference_;
  std::vector<std::uint64_t> missing_;

  // Only the last row shows whether all weights are integers, so until then both are summed.
  std::optional<ExactSums> exact_sums_;
};

}  // namespace cohist::cli
