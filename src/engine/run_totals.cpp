#include "src/engine/run_totals.hpp"

#include <algorithm>
#include <functional>
#include <numeric>
#include <string>

namespace cohist::engine {
namespace {

// Larger totals are mapped afresh for each run, and so are given back after it.
constexpr std::size_t max_kept_bytes = std::size_t{32} << 20;

}  // namespace

std::uint64_t* RunTotals::on_host() {
  if (on_host_ != nullptr) return on_host_;
  const std::size_t bytes = job_.cells() * sizeof(std::uint64_t);
  support::Pages& pages = bytes > max_kept_bytes ? passing_ : kept_;
  if (pages.size() < bytes) {
    pages = support::Pages(bytes);
  } else {
    std::fill_n(pages.data<std::uint64_t>(), job_.cells(), 0);
  }
  counts_ = on_host_ = pages.data<std::uint64_t>();
  return on_host_;
}

void RunTotals::move_to(std::uint64_t* shared_histogram) {
  counts_ = shared_histogram;
  if (on_host_ == nullptr) return;
  for (std::size_t cell = 0; cell < job_.cpu.counting.cells; ++cell) {
    if (on_host_[cell] != 0) support::system_fetch_add(shared_histogram[cell], on_host_[cell]);
  }
}

void RunTotals::collect(std::span<Gpu* const> gpus, const Poll& poll) {
  for (Gpu* const gpu : gpus) {
    for (std::size_t first = 0; first < job_.gpu.counting.cells;) {
      const std::span piece = gpu->collect(first, poll);
      if (on_host_ == nullptr && gpus.size() == 1 && piece.size() == job_.cells()) {
        counts_ = piece.data();  // which spares two passes over the cells
        return;
      }
      std::uint64_t* const sums = on_host() + job_.gpu.first_cell + first;
      std::transform(piece.begin(), piece.end(), sums, sums, std::plus{});
      first += piece.size();
    }
  }
}

void RunTotals::check() const {
  check(job_.cpu);
  if (job_.divides_bins()) check(job_.gpu);
}

void RunTotals::check(const Table& table) const {
  const std::uint64_t* const first = counts_ + table.first_cell;
  const std::uint64_t total = std::reduce(first, first + table.counting.cells);
  if (total == job_.samples) return;
  throw Error("the workers counted " + std::to_string(total) + " of " +
              std::to_string(job_.samples) +
              " samples; this is a fault in cohist, the policy or the GPU");
}

void RunTotals::add_to(std::span<std::uint64_t> slots) const noexcept {
  job_.cpu.binning->fold(counts_, slots);
  if (job_.divides_bins()) job_.gpu.binning->fold(counts_ + job_.gpu.first_cell, slots);
}

}  // namespace cohist::engine
