#include "src/engine/run/run_totals.hpp"

#include <algorithm>
#include <numeric>
#include <string>
#include <utility>

#include "kernels/cpu/totals.hpp"

namespace cohist::engine {
namespace {

using kernels::IntegerSum;
using kernels::load_sum;
using kernels::sum_words;
using kernels::Summing;

// Larger totals are mapped afresh for each run, and so are given back after it.
constexpr std::size_t max_kept_bytes = std::size_t{32} << 20;

// One thread's pass over more cells would slow a batch down.
constexpr kernels::Cell max_checked_cells = 1 << 19;

/// Calls visit(slot) for all but each row's slot for masked records.
template <class Visit>
void for_each_slot(const core::Slots& slots, const Visit& visit) {
  for (std::size_t first = 0; first < slots.count(); first += slots.row_slots) {
    for (std::size_t slot = first; slot < first + slots.row_slots - 1; ++slot) visit(slot);
  }
}

void check_sums_fit(const core::Slots& histogram, const std::uint64_t* words) {
  const SampleType type =
      histogram.weights == Weights::signed_integers ? SampleType::i64 : SampleType::u64;
  const std::span earlier = histogram.as<const std::uint64_t>();
  for_each_slot(histogram, [&](std::size_t slot) {
    auto sum = load_sum<IntegerSum>(words + slot * sum_words);
    sum += IntegerSum::of(earlier[slot], type);
    if (IntegerSum::of(sum.low, type).high != sum.high) core::refuse_overflow(histogram.weights);
  });
}

}  // namespace

RunTotals::~RunTotals() {
  if (fills_histogram_) std::ranges::fill(histogram_.as<std::uint64_t>(), 0);  // the run failed
}

std::uint64_t* RunTotals::on_host() {
  if (on_host_ != nullptr) return on_host_;
  const std::size_t bytes = job_.cells() * sizeof(std::uint64_t);
  support::Pages& pages = bytes > max_kept_bytes ? passing_ : kept_;
  // A batch's histogram may be as large as its input, so a second copy would double the time.
  fills_histogram_ = job_.record_layout != nullptr && job_.summing() == Summing::counts &&
                     histogram_.are_zero && job_.plan.worklist == Worklist::host;
  if (fills_histogram_) {
    on_host_ = histogram_.as<std::uint64_t>().data();
  } else if (pages.size() < bytes) {
    pages = support::Pages(bytes);
    on_host_ = pages.data<std::uint64_t>();
  } else {
    on_host_ = pages.data<std::uint64_t>();
    std::fill_n(on_host_, job_.cells(), 0);
  }
  counts_ = on_host_;
  return on_host_;
}

void RunTotals::add_up_in(SharedHistogram& pages, const Poll& poll) {
  counts_ = pages.add_up({on_host_, on_host_ != nullptr ? job_.cpu.counting.cells : 0}, poll);
}

void RunTotals::collect(std::span<Gpu* const> gpus, const Poll& poll) {
  for (Gpu* const gpu : gpus) {
    for (std::size_t first = 0; first < job_.gpu.counting.cells;) {
      const std::span piece = gpu->collect(first, poll);
      if (on_host_ == nullptr && gpus.size() == 1 && piece.size() == job_.cells()) {
        counts_ = piece.data();  // which spares two passes over the cells
        return;
      }
      kernels::cpu::add_words(job_.summing(), piece, on_host() + job_.gpu.first_cell + first);
      first += piece.size();
    }
  }
}

void RunTotals::check(const Report& report) const {
  if (job_.record_layout != nullptr) return check_records(report);
  check_samples(std::reduce(counts_, counts_ + job_.cpu.counting.cells));
  if (job_.divides_bins())
    check_samples(std::reduce(counts_ + job_.gpu.first_cell, counts_ + job_.cells()));
}

void RunTotals::check_records(const Report& report) const {
  check_samples(report.samples(Processor::cpu) + report.samples(Processor::gpu));
  if (job_.summing() == Summing::integers) check_sums_fit(histogram_, counts_);
  const bool counts_all = job_.summing() == Summing::counts && job_.record_layout->mask_count == 0;
  if (!counts_all || job_.cells() > max_checked_cells) return;
  std::uint64_t counted = 0;
  for_each_slot(histogram_, [&](std::size_t slot) { counted += counts_[slot]; });
  check_samples(counted);
}

void RunTotals::check_samples(std::uint64_t counted) const {
  if (counted == job_.samples) return;
  const std::string fault = "the workers counted " + std::to_string(counted) + " of " +
                            std::to_string(job_.samples) +
                            " samples; this is a fault in cohist, the policy or the GPU";
  if (job_.plan.gpus > 0) throw DeviceError(fault);
  throw Error(fault);
}

void RunTotals::add_to_histogram() noexcept {
  if (job_.summing() == Summing::reals) {
    const std::span sums = histogram_.as<double>();
    return for_each_slot(histogram_, [&](std::size_t slot) {
      const auto added = load_sum<kernels::RealSum>(counts_ + slot * sum_words);
      sums[slot] += added.sum;
      sums[histogram_.count() + slot] += added.squares;
    });
  }
  const std::span slots = histogram_.as<std::uint64_t>();
  if (job_.record_layout == nullptr) {
    job_.cpu.binnings.front()->fold(counts_, slots);
    if (job_.divides_bins()) job_.gpu.binnings.front()->fold(counts_ + job_.gpu.first_cell, slots);
  } else if (!std::exchange(fills_histogram_, false)) {
    const std::size_t step = job_.record_layout->cell_words();
    for_each_slot(histogram_, [&](std::size_t slot) { slots[slot] += counts_[slot * step]; });
  } else if (job_.record_layout->mask_count > 0 || job_.plan.gpus > 0) {
    for (std::size_t row = 1; row <= histogram_.rows; ++row)
      slots[row * histogram_.row_slots - 1] = 0;
  }
}

}  // namespace cohist::engine
