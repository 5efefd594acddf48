#include "kernels/cpu/gatherer.hpp"

#include <algorithm>
#include <mutex>
#include <span>
#include <utility>

namespace cohist::kernels::cpu {

void Gatherer::start(const RecordLayout& layout, InstructionSet set, Totals& totals) {
  layout_ = &layout;
  totals_ = &totals;
  stripe_shift_ = static_cast<unsigned>(std::bit_width((layout.values.runs.count - 1) / stripes));
  placed_ = 0;
  reader_.start(layout, set);
  waiting_.resize(stripes * stripe_entries);
  weights_.resize(layout.weighs_values ? waiting_.size() : 0);
  sizes_.fill(0);
}

void Gatherer::gather(support::Range records) {
  const Runs runs = layout_->values.runs;
  for (std::uint64_t first = records.begin; first < records.end; first += block_samples) {
    const support::Range block{first, std::min(first + block_samples, records.end)};
    const std::span cells = reader_.read(block);
    Hits hits{};
    for (std::size_t index = 0; index < cells.size(); ++index)
      hits[index] = static_cast<std::byte>(cells[index] - runs.first_cell < runs.count);
    const std::byte* const weights = weights_.empty() ? nullptr : reader_.read_weights(block);
    for_each_hit(hits, [&](std::size_t index) {
      const Cell run = cells[index] - runs.first_cell;
      const std::size_t stripe = run >> stripe_shift_;
      const std::size_t entry = stripe * stripe_entries + sizes_[stripe];
      waiting_[entry] = {reader_.keys[index], run};
      if (weights != nullptr) {
        weights_[entry] = with_bits_of(
            layout_->weights().bytes,
            [&]<class Bits>(Bits) -> std::uint64_t { return load<Bits>(weights, index); });
      }
      if (++sizes_[stripe] == stripe_entries) place(stripe);
    });
  }
}

void Gatherer::place(std::size_t stripe) {
  const ValueStage stage = layout_->values;
  const std::span some(&waiting_[stripe * stripe_entries], std::exchange(sizes_[stripe], 0));
  if (some.empty()) return;
  for (const Entry& entry : some) {
    prefetch_to_write(stage.runs.filled + entry.run);
    __builtin_prefetch(stage.runs.starts + entry.run);
  }
  std::array<Cell, stripe_entries> places;  // NOLINT(*-member-init): only what is set is read
  {
    const std::lock_guard lock(totals_->lock(stripe));
    std::ranges::transform(some, places.begin(),
                           [&](const Entry& entry) { return stage.runs.filled[entry.run]++; });
  }
  for (std::size_t index = 0; index < some.size(); ++index) {
    const Cell* const ends = stage.runs.starts + some[index].run;
    const bool fits = places[index] < ends[1] - ends[0];
    places[index] = fits ? ends[0] + places[index] : no_cell;
    placed_ += fits ? 1U : 0U;
  }
  const auto scatter = [&]<class Bits>(Bits* to, const auto& bits_at) {
    for (const Cell place : std::span(places).first(some.size())) {
      if (place != no_cell) prefetch_to_write(to + place);
    }
    for (std::size_t index = 0; index < some.size(); ++index) {
      if (places[index] != no_cell) to[places[index]] = static_cast<Bits>(bits_at(index));
    }
  };
  with_bits_of(layout_->numbers().bytes, [&]<class Bits>(Bits) {
    scatter(reinterpret_cast<Bits*>(stage.runs.values),
            [&](std::size_t index) { return stage.keys.bits(static_cast<Bits>(some[index].key)); });
  });
  if (weights_.empty()) return;
  with_bits_of(layout_->weights().bytes, [&]<class Bits>(Bits) {
    scatter(reinterpret_cast<Bits*>(stage.runs.weights),
            [&](std::size_t index) { return weights_[stripe * stripe_entries + index]; });
  });
}

void Gatherer::finish() {
  for (std::size_t stripe = 0; stripe < stripes; ++stripe) place(stripe);
  support::system_fetch_add(*totals_->words(), placed_);
}

}  // namespace cohist::kernels::cpu
