#include "kernels/cpu/totals.hpp"

#include <algorithm>
#include <mutex>

namespace cohist::kernels::cpu {
namespace {

// A lock for a stripe of plain additions costs a tenth of an atomic addition for each cell.
constexpr std::size_t stripe_cells = 512;

}  // namespace

void Totals::add(std::span<const std::uint32_t> table, unsigned thread) {
  const std::size_t stripes = support::divide_up(table.size(), stripe_cells);
  for (std::size_t turn = 0; turn < stripes; ++turn) {
    const std::size_t stripe = (turn + std::size_t{thread} * 37) % stripes;
    const std::span rest = table.subspan(stripe * stripe_cells);
    add_stripe(rest.first(std::min(rest.size(), stripe_cells)), stripe);
  }
}

void Totals::add_stripe(std::span<const std::uint32_t> counts, std::size_t stripe) {
  std::uint64_t* const sums = cells_ + stripe * stripe_cells;
  const std::lock_guard lock(stripe_locks_[stripe % stripe_locks_.size()]);
  for (std::size_t index = 0; index < counts.size(); ++index) sums[index] += counts[index];
}

}  // namespace cohist::kernels::cpu
