#include "src/engine/run/shared_histogram.hpp"

#include <algorithm>
#include <utility>

namespace cohist::engine {
namespace {

using support::page_words;

constexpr std::size_t all_pages = managed_bytes / sizeof(std::uint64_t) / page_words;
constexpr std::size_t large_pages = max_shared_words / page_words;

// The banks lie at the two ends because the driver locks 2 MiB at a time: arming one bank must not
// hold up a fault in the other. The page after the first bank has the stationary counter.
constexpr std::uint32_t bank_pages = (all_pages - large_pages) / 2 - 1;
static_assert(bank_pages <= support::CounterLocation::max_pages);

// A run is left at least this many. The threads' leases use up to about 20.
constexpr std::size_t least_run_pages = 48;

// The CPU takes more pages than this slower than the GPU takes them all at once.
constexpr std::size_t most_small_pages = 3;

}  // namespace

void SharedHistogram::start_run(const Job& job, std::uint64_t claimed) {
  const auto pages_left = [this](const std::uint64_t* page) {
    return bank_pages - static_cast<std::size_t>(page - bank(bank_)) / page_words;
  };
  std::uint64_t* page =
      counter_ == nullptr ? nullptr : counter_ + control().location.pages_used() * page_words;
  if (page == nullptr || pages_left(page) < least_run_pages) {
    turn_to_other_bank();
    page = bank(bank_);
  }

  job_ = &job;
  const std::size_t pages = support::divide_up<std::size_t>(job_->totals.words(), page_words);
  gpu_adds_first_ = pages <= most_small_pages;
  gpu_has_added_ = false;
  if (gpu_adds_first_) {
    histogram_ = std::exchange(page, page + pages * page_words);
  } else {
    if (next_large_page_ + pages > large_pages) next_large_page_ = 0;
    histogram_ = bank(0) + (bank_pages + 1 + next_large_page_) * page_words;
    next_large_page_ += pages;
  }
  counter_ = page;
  control().location.start(claimed, static_cast<std::uint32_t>(pages_left(page)));
  control().cpu_progress = control().gpu_progress = {};
}

support::ClaimCounter SharedHistogram::moving_counter(bool for_gpu) const {
  return {counter_, control().location, for_gpu};
}

support::ClaimCounter SharedHistogram::stationary_counter() const {
  return bank(0)[bank_pages * page_words] = 0;
}

void SharedHistogram::prepare_histogram() {
  if (!gpu_adds_first_) std::fill_n(histogram_, job_->totals.words(), 0);
}

bool SharedHistogram::poll() {
  if (gpu_adds_first_) add_gpu_totals();
  if (!gpu_.is_idle()) return false;
  // One thread takes the pages now, while the others are still counting.
  for (std::size_t word = 0;
       gpu_adds_first_ && job_->plan.cpu_workers > 0 && word < job_->totals.words();
       word += page_words) {
    support::system_fetch_add(histogram_[word], 0);
  }
  return true;
}

const std::uint64_t* SharedHistogram::add_up(std::span<const std::uint64_t> cpu_totals,
                                             const Poll& while_waiting) {
  if (!gpu_adds_first_) add_cpu_totals(cpu_totals);
  add_gpu_totals();
  gpu_.wait(while_waiting);
  if (gpu_adds_first_) add_cpu_totals(cpu_totals);
  return histogram_;
}

std::uint64_t* SharedHistogram::bank(unsigned index) const {
  return memory_.managed + index * (all_pages - bank_pages) * page_words;
}

void SharedHistogram::turn_to_other_bank() {
  counter_ = nullptr;  // so that after an error the next run turns again
  if (!std::exchange(other_bank_is_armed_, false)) gpu_.arm_pages(bank(1 - bank_), bank_pages);
  gpu_.wait_for_arming();
  bank_ = 1 - bank_;
  gpu_.arm_pages(bank(1 - bank_), bank_pages);
  other_bank_is_armed_ = true;
}

void SharedHistogram::add_gpu_totals() {
  if (!std::exchange(gpu_has_added_, true)) gpu_.publish(histogram_ + job_->totals.first_gpu_word);
}

void SharedHistogram::add_cpu_totals(std::span<const std::uint64_t> totals) const {
  if (job_->totals.summing == kernels::Summing::counts) {
    for (std::size_t word = 0; word < totals.size(); ++word) {
      if (totals[word] != 0) support::system_fetch_add(histogram_[word], totals[word]);
    }
    return;
  }
  kernels::with_sum_of(job_->totals.summing, [&]<class Sum>(Sum) {
    for (std::size_t word = 0; word < totals.size(); word += kernels::words_in<Sum>) {
      const Sum sum = kernels::load_sum<Sum>(&totals[word]);
      if (!sum.is_zero()) sum.template add_atomically_to<kernels::Scope::system>(histogram_ + word);
    }
  });
}

}  // namespace cohist::engine
