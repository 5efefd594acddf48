#include "src/engine/run/shared_histogram.hpp"

#include <algorithm>
#include <utility>

namespace cohist::engine {
namespace {

using support::page_words;

constexpr std::size_t large_pages = max_shared_words / page_words;
static_assert(large_pages + 2 * (support::SharedPages::bank_pages + std::size_t{1}) ==
              managed_bytes / sizeof(std::uint64_t) / page_words);

// The CPU takes more pages than this slower than the GPU takes them all at once.
constexpr std::size_t most_small_pages = 3;

}  // namespace

support::SharedPages& SharedHistogram::start_run(const Job& job) {
  job_ = &job;
  const std::size_t pages = support::divide_up<std::size_t>(job_->totals.words(), page_words);
  gpu_adds_first_ = pages <= most_small_pages;
  gpu_has_added_ = false;
  histogram_ = pages_.start_run(gpu_adds_first_ ? pages : 0);
  if (!gpu_adds_first_) {
    if (next_large_page_ + pages > large_pages) next_large_page_ = 0;
    histogram_ = &pages_.owners_words()[next_large_page_ * page_words];
    next_large_page_ += pages;
  }
  return pages_;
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
