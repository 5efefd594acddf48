#include "src/core/exact_sums.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <utility>

#include "kernels/terms.hpp"

namespace cohist::core {
namespace {

using kernels::Int128;
using kernels::IntegerSum;

void add_specials(const std::uint64_t* words, ExactSums::Total& total) {
  constexpr unsigned bits = kernels::Window::special_field_bits;
  constexpr double infinity = std::numeric_limits<double>::infinity();
  constexpr double nan = std::numeric_limits<double>::quiet_NaN();
  const Int128 fields = kernels::load_sum<IntegerSum>(words).value();
  for (unsigned field = 0; const double special : {infinity, -infinity, nan}) {
    if ((fields >> bits * field++ & ((Int128{1} << bits) - 1)) == 0) continue;
    total.special_sum += special;
    total.special_squares += special * special;
  }
  if (std::isnan(total.special_sum))
    total.special_sum = nan;  // whose bits are then always the same
}

}  // namespace

ExactSums::Layer* ExactSums::latest_layer(int unit) {
  const auto layers = std::views::reverse(layers_);
  const auto found = std::ranges::find(layers, unit, &Layer::unit);
  return found == layers.end() ? nullptr : &*found;
}

void ExactSums::add(int unit, std::size_t cell, const std::uint64_t* words) {
  if (is_zero(words)) return;
  Layer* layer = latest_layer(unit);
  if (layer != nullptr && layer->dense) {
    std::uint64_t* const own = &layer->dense[cell * cell_words_];
    const std::size_t at =
        summing_ == kernels::Summing::moments ? kernels::words_in<kernels::Bucket> : 0;
    if (Int128 sum = 0;
        !__builtin_add_overflow(kernels::load_sum<IntegerSum>(own + at).value(),
                                kernels::load_sum<IntegerSum>(words + at).value(), &sum)) {
      return kernels::with_exact_sum_of(
          summing_, [&]<class Sum>(Sum) { kernels::add_sum(own, kernels::load_sum<Sum>(words)); });
    }
    layer = nullptr;  // that one is full
  }
  if (layer == nullptr) layer = &layers_.emplace_back(Layer{unit});
  layer->is_distinct = layer->cells.empty();
  layer->cells.push_back(static_cast<kernels::Cell>(cell));
  layer->words.insert(layer->words.end(), words, words + cell_words_);
  if (layer->cells.size() > cells_ / 4) make_dense(*layer);
}

void ExactSums::make_dense(Layer& layer) {
  const Layer listed =
      std::exchange(layer, {layer.unit, support::zeroed<std::uint64_t>(cells_ * cell_words_)});
  for_each_in(listed, {0, cells_},
              [&](std::size_t cell, const std::uint64_t* words) { add(listed.unit, cell, words); });
}

void ExactSums::add(int unit, support::Zeroed<std::uint64_t> words) {
  Layer added{unit, std::move(words)};
  if (layers_.empty()) return layers_.push_back(std::move(added));
  for_each_in(added, {0, cells_},
              [&](std::size_t cell, const std::uint64_t* own) { add(unit, cell, own); });
}

void ExactSums::add(int unit, std::vector<kernels::Cell> cells, std::vector<std::uint64_t> words) {
  Layer added{unit, {}, std::move(cells), std::move(words)};
  if (layers_.empty()) return layers_.push_back(std::move(added));
  for_each_in(added, {0, cells_},
              [&](std::size_t cell, const std::uint64_t* own) { add(unit, cell, own); });
}

void ExactSums::for_each_sum(const VisitSum& visit) const {
  for (const Layer& layer : layers_)
    for_each_in(layer, {0, cells_}, [&](std::size_t cell, const std::uint64_t* words) {
      visit(layer.unit, cell, words);
    });
}

ExactSums::Total ExactSums::total_of(std::vector<Part>& parts, ExactBuffer& sum,
                                     ExactBuffer& squares) const {
  if (parts.size() == 1 && parts.front().unit != special_unit)
    return total_of(parts.front().unit, parts.front().words);
  Total total;
  std::erase_if(parts, [&](const Part& part) {
    if (part.unit != special_unit) return false;
    const Total own = total_of(0, part.words);
    total.keys += own.keys;
    add_specials(own.sum.words.data(), total);
    return true;
  });
  if (parts.empty()) parts.push_back({0, 0, kernels::zero_words.data()});
  const auto [least, greatest] = std::ranges::minmax(std::views::transform(parts, &Part::unit));
  sum.reset(least, greatest, kernels::words_in<IntegerSum>);
  squares.reset(2 * least, 2 * greatest, kernels::words_in<kernels::SquareSum>);
  for (const Part& part : parts) {
    const Total own = total_of(part.unit, part.words);
    total.keys += own.keys;
    sum.add(own.sum);
    if (!own.squares.words.empty()) squares.add(own.squares);
  }
  total.sum = sum.value();
  total.squares = squares.value();
  return total;
}

void ExactSums::combine_layers(support::Range cells,
                               const std::function<void(std::size_t, const Total&)>& visit) const {
  std::vector<const Layer*> dense;
  std::vector<Part> listed;
  for (const Layer& layer : layers_) {
    if (layer.dense) {
      dense.push_back(&layer);
      continue;
    }
    for_each_in(layer, cells, [&](std::size_t cell, const std::uint64_t* words) {
      listed.push_back({cell, layer.unit, words});
    });
  }
  std::ranges::sort(listed, {}, &Part::cell);

  std::vector<Part> parts;
  ExactBuffer sum;
  ExactBuffer squares;
  auto next = listed.begin();
  for (std::size_t cell = cells.begin; cell < cells.end; ++cell) {
    if (dense.empty() && next == listed.end()) return;
    if (dense.empty()) cell = next->cell;
    parts.clear();
    for (; next != listed.end() && next->cell == cell; ++next) parts.push_back(*next);
    for (const Layer* const layer : dense) {
      const std::uint64_t* const words = &layer->dense[cell * cell_words_];
      if (!is_zero(words)) parts.push_back({cell, layer->unit, words});
    }
    if (!parts.empty()) visit(cell, total_of(parts, sum, squares));
  }
}

void ExactSums::round_into(const Slots& slots, const Sharing& share) const {
  const auto for_each_slot = [&](const auto& visit) {
    share(cells_, [&](support::Range cells) {
      std::size_t row_start = 0;
      for_each_total(cells, [&](std::size_t cell, const Total& total) {
        if (cell - row_start >= slots.row_slots) row_start = cell - cell % slots.row_slots;
        const bool is_masked = cell - row_start + 1 == slots.row_slots;
        if (!is_masked) visit(cell, total);
      });
    });
  };
  if (slots.weights == Weights::reals) {
    const std::span sums = slots.as<double>();
    return for_each_slot([&](std::size_t slot, const Total& total) {
      sums[slot] += total.rounded_sum();
      if (slots.has_squares) sums[slots.count() + slot] += total.rounded_squares();
    });
  }
  const std::span sums = slots.as<std::uint64_t>();
  for_each_slot([&](std::size_t slot, const Total& total) {
    Int128 sum = 0;
    const std::optional<Int128> added = total.sum.to_integer();
    const bool fits =
        added &&
        !__builtin_add_overflow(IntegerSum::of(sums[slot], slots.integer_type()).value(), *added,
                                &sum) &&
        IntegerSum::of(static_cast<std::uint64_t>(sum), slots.integer_type()).value() == sum;
    if (!fits) refuse_overflow(slots.weights);
  });
  for_each_slot(
      [&](std::size_t slot, const Total& total) { sums[slot] += total.sum.words.front(); });
}

}  // namespace cohist::core
