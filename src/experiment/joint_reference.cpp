#include "src/experiment/joint_reference.hpp"

#include <fmt/format.h>

#include "src/report/values.hpp"

namespace cohist::experiment {

JointReference::JointReference(const std::vector<Axis>& axes) : axes_(axes.begin(), axes.end()) {
  std::size_t bins = 1;
  for (const Axis& axis : axes) bins *= axis.bins();
  sums_.resize(bins + 3);
}

void JointReference::add(std::span<const Samples> columns, const std::optional<Samples>& weights) {
  for (std::uint64_t record = 0; record < columns.front().count; ++record) {
    sums_[slot_of(columns, record)].add(weights ? value_at(*weights, record) : 1);
  }
}

std::size_t JointReference::slot_of(std::span<const Samples> columns, std::uint64_t record) const {
  std::size_t bin = 0;
  bool is_below = false;
  bool is_above = false;
  for (std::size_t index = 0; index < axes_.size(); ++index) {
    const std::size_t bins = axes_[index].axis().bins();
    const std::size_t slot = axes_[index].slot_of(value_at(columns[index], record));
    if (slot == bins + 2) return sums_.size() - 1;
    is_below = is_below || slot == 0;
    is_above = is_above || slot == bins + 1;
    bin = bin * bins + slot - 1;
  }
  if (is_below) return 0;
  return is_above ? sums_.size() - 2 : bin + 1;
}

std::optional<std::string> JointReference::difference(const Histogram& histogram) const {
  const report::Values values(histogram);
  for (std::size_t slot = 0; slot < sums_.size(); ++slot) {
    const SerialSum& wanted = sums_[slot];
    if (values.are_reals() ? wanted.rounds_to(static_cast<double>(values.slot(slot)))
                           : wanted.compare(values.slot(slot)) == 0)
      continue;
    return fmt::format("cell {} is {}, but a serial count gives {}", slot,
                       values.exact_text(values.slot(slot)), values.exact_text(wanted.roughly()));
  }
  return std::nullopt;
}

}  // namespace cohist::experiment
