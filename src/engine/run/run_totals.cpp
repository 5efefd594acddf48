#include "src/engine/run/run_totals.hpp"

#include <algorithm>
#include <utility>

#include "kernels/cpu/totals.hpp"
#include "src/engine/tuning.hpp"

namespace cohist::engine {
namespace {

// Larger totals are mapped afresh for each run, and so are given back after it.
constexpr std::size_t max_kept_host_bytes = std::size_t{32} << 20;

}  // namespace

RunTotals::~RunTotals() {
  if (in_place_ != nullptr) std::fill_n(in_place_, job_.totals.words(), 0);  // the run failed
}

std::uint64_t* RunTotals::on_host() {
  if (on_host_ != nullptr) return on_host_;
  const std::size_t bytes = job_.totals.words() * sizeof(std::uint64_t);
  support::Pages& pages = bytes > max_kept_host_bytes ? passing_ : resources_.totals;
  in_place_ = reduction_.totals_in_place(job_.plan);
  if (in_place_ != nullptr) {
    on_host_ = in_place_;
  } else if (pages.size() < bytes) {
    pages = support::Pages(bytes);
    on_host_ = pages.data<std::uint64_t>();
  } else {
    on_host_ = pages.data<std::uint64_t>();
    std::fill_n(on_host_, job_.totals.words(), 0);
  }
  complete_ = on_host_;
  return on_host_;
}

void RunTotals::share_with(Gpu& gpu) {
  sharer_ = &gpu;
  shared_ = gpu.shared_histogram();
}

void RunTotals::publish() {
  if (std::exchange(is_published_, true)) return;
  std::fill_n(shared_, job_.totals.words(), 0);
  sharer_->publish(shared_ + job_.totals.first_gpu_word);
}

void RunTotals::add_up(const Poll& poll) {
  publish();
  sharer_->wait(poll);
  if (on_host_ != nullptr)
    kernels::cpu::add_words(job_.totals.summing, {on_host_, job_.totals.cpu_words}, shared_);
  complete_ = shared_;
}

void RunTotals::collect(std::span<Gpu* const> gpus, const Poll& poll) {
  if (const DeviceBins bins = reduction_.result_on_device(); bins.counts != nullptr)
    return gpus.front()->move_bins(bins, poll);
  const TotalsShape& shape = job_.totals;
  constexpr std::uint64_t each =
      tuning::words_per_taking_thread / kernels::whole_cells_words * kernels::whole_cells_words;
  for (Gpu* const gpu : gpus) {
    const bool is_first = on_host_ == nullptr;
    for (std::size_t first = 0; first < shape.gpu_words;) {
      const std::span piece = gpu->collect(first, poll);
      if (is_first && gpus.size() == 1 && piece.size() == shape.words() &&
          piece.size() <= 4 * each) {
        complete_ = piece.data();  // which spares two passes over the words
        return;
      }
      std::uint64_t* const to = on_host() + shape.first_gpu_word + first;
      resources_.in_parallel(piece.size(), each, job_.processors.cores, job_.options(),
                             [&](support::Range part) {
                               const std::span words = piece.subspan(part.begin, part.size());
                               if (is_first) return void(std::ranges::copy(words, to + part.begin));
                               kernels::cpu::add_words(shape.summing, words, to + part.begin);
                             });
      first += piece.size();
    }
  }
}

void RunTotals::deliver(const Report& report) {
  reduction_.deliver(job_, complete_, report);
  in_place_ = nullptr;
}

}  // namespace cohist::engine
