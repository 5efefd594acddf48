#include "src/experiment/joint_reference.hpp"

#include <fmt/format.h>

#include <cmath>

#include "src/report/values.hpp"

namespace cohist::experiment {

JointReference::JointReference(const std::vector<Axis>& axes) : axes_(axes.begin(), axes.end()) {
  std::size_t bins = 1;
  for (const Axis& axis : axes) bins *= axis.bins();
  sums_.resize(bins + 3);
}

void JointReference::add(std::span<const Samples> columns, const std::optional<Samples>& weights) {
  for (std::uint64_t record = 0; record < columns.front().count; ++record) {
    const Number weight = weights ? value_at(*weights, record) : 1;
    Sum& sum = sums_[slot_of(columns, record)];
    sum = {sum.value + weight, sum.magnitude + static_cast<double>(std::abs(weight)),
           sum.terms + 1};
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
    const Sum& wanted = sums_[slot];
    const double own_rounding = wanted.magnitude < 0x1p64 ? 0 : 0x1p-63;  // of a long double
    const double slack =
        wanted.terms * wanted.magnitude * (values.are_reals() ? 0x1p-52 : own_rounding);
    if (!std::isfinite(slack) || std::abs(values.slot(slot) - wanted.value) <= slack) continue;
    return fmt::format("cell {} is {}, but a serial count gives {}", slot,
                       values.exact_text(values.slot(slot)), values.exact_text(wanted.value));
  }
  return std::nullopt;
}

}  // namespace cohist::experiment
