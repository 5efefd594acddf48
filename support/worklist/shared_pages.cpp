#include "support/worklist/shared_pages.hpp"

#include <utility>

namespace cohist::support {
namespace {

// A run is left at least this many. The threads' leases use up to about 20.
constexpr std::size_t least_run_pages = 48;

}  // namespace

std::span<std::uint64_t> SharedPages::owners_words() const {
  constexpr std::size_t end_words = (bank_pages + 1) * page_words;
  return memory_.managed.subspan(end_words, memory_.managed.size() - 2 * end_words);
}

std::uint64_t* SharedPages::start_run(std::size_t more_pages) {
  const auto pages_left = [this](const std::uint64_t* page) {
    return bank_pages - static_cast<std::size_t>(page - bank(bank_)) / page_words;
  };
  std::uint64_t* page =
      counter_ == nullptr ? nullptr : counter_ + control().location.pages_used() * page_words;
  if (page == nullptr || pages_left(page) < least_run_pages) {
    turn_to_other_bank();
    page = bank(bank_);
  }
  counter_ = page + more_pages * page_words;
  control().location.start(static_cast<std::uint32_t>(pages_left(counter_)));
  control().cpu_progress = control().gpu_progress = {};
  return page;
}

/// The banks lie at the two ends because the driver locks 2 MiB at a time: arming one bank must not
/// hold up a fault in the other.
std::uint64_t* SharedPages::bank(unsigned index) const {
  return (index == 0 ? memory_.managed : memory_.managed.last(bank_pages * page_words)).data();
}

void SharedPages::turn_to_other_bank() {
  counter_ = nullptr;  // so that after an error the next run turns again
  if (!std::exchange(other_bank_is_armed_, false)) gpu_.arm_pages(bank(1 - bank_), bank_pages);
  gpu_.wait_for_arming();
  bank_ = 1 - bank_;
  gpu_.arm_pages(bank(1 - bank_), bank_pages);
  other_bank_is_armed_ = true;
}

}  // namespace cohist::support
