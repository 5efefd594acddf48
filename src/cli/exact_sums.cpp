#include "src/cli/exact_sums.hpp"

#include <cstdint>
#include <span>
#include <utility>

#include "cohist/error.hpp"
#include "src/core/slots.hpp"

namespace cohist::cli {

void ExactSums::add(const std::vector<Samples>& columns, const Samples& weights, Engine& engine,
                    const Options& options) {
  Records records{.columns = {}, .weights = array(weights)};
  for (const Samples& column : columns) records.columns.push_back(array(column));
  try {
    engine.fill(sums_, records, options);
    return;
  } catch (const Overflow&) {  // NOLINT(bugprone-empty-catch): the rest is for that case
  }
  // A block has under 2^31 rows, so the sums of each half of the weights' bits fit.
  const std::span whole(static_cast<const std::int64_t*>(weights.data), weights.count);
  for (const int shift : {0, 32}) {
    std::vector<std::int64_t> halves;
    for (const std::int64_t weight : whole)
      halves.push_back(shift == 0 ? weight & 0xffff'ffff : weight >> shift);
    records.weights = array(halves);
    Histogram part(sums_.layout());
    engine.fill(part, records, options);
    spill(part, shift);
  }
}

void ExactSums::add(const Histogram& part) {
  try {
    sums_ += part;
  } catch (const Overflow&) {
    spill(part, 0);
  }
}

void ExactSums::spill(const Histogram& part, int shift) {
  spilled_.resize(core::Slots(sums_).count());
  const std::span sums = core::Slots(part).as<std::int64_t>();
  for (std::size_t slot = 0; const std::int64_t sum : sums) spilled_[slot++] += Wide{sum} << shift;
}

Histogram ExactSums::finish() && {
  const std::span sums = core::Slots::for_writing(sums_).as<std::int64_t>();
  for (std::size_t slot = 0; slot < spilled_.size(); ++slot) {
    if (!__builtin_add_overflow(spilled_[slot], sums[slot], &sums[slot])) continue;
    throw Overflow(
        "a sum of the integer weights does not fit 64 bits; count with --dtype f64 to sum them as "
        "doubles");
  }
  return std::move(sums_);
}

}  // namespace cohist::cli
