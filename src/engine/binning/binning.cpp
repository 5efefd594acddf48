#include "src/engine/binning/binning.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <optional>
#include <utility>

#include "kernels/cpu/targets.hpp"
#include "src/core/labels.hpp"
#include "src/core/sample_values.hpp"
#include "src/engine/binning/thresholds.hpp"
#include "src/engine/tuning.hpp"

namespace cohist::engine {
namespace {

using kernels::Cell;

template <class Real>
bool is_monotonic(const kernels::FloatRuler<Real>& ruler) {
  return std::isfinite(ruler.origin) && std::isnormal(ruler.scale);
}

/// How far a ruler strays below the start of a slot at its threshold, and above it at the key
/// before.
struct Strays {
  std::int32_t below = 0;
  std::int32_t above = 0;
};

template <class Ruler, class Bits>
Strays measure_strays(Ruler ruler, kernels::Keys<Bits> keys, std::uint32_t fraction_bits,
                      const Bits* thresholds, Cell count) {
  Strays most;
  for (Cell index = 0; index < count; ++index) {
    const Bits key = thresholds[index];
    const Cell boundary = (index + 1) << fraction_bits;
    const auto below = static_cast<std::int32_t>(boundary - ruler.position(keys.bits(key)));
    const auto above = static_cast<std::int32_t>(ruler.position(keys.bits(key - 1)) + 1 - boundary);
    most = {support::greater(most.below, below),
            support::greater(most.above, key > keys.lowest ? above : 0)};
  }
  return most;
}

/// Tries the binners from the quickest to the most general.
template <class Bits>
class Chooser {
 public:
  explicit Chooser(const BinningRequest& request)
      : binning_{request},
        type_(request.type),
        keys_(core::keys_of<Bits>(type_)),
        thresholds_(thresholds_of<Bits>(request.axis, type_, request.bins)),
        bins_(static_cast<Cell>(request.bins.size())),
        fraction_bits_(31 - static_cast<std::uint32_t>(std::bit_width(bins_ + 3))) {
    binning_.cells = bins_ + 3;
  }

  Binning choose() && {
    if constexpr (sizeof(Bits) == 1) {
      use_raw();
    } else if (thresholds_.empty()) {
      use_underflow();
    } else if constexpr (sizeof(Bits) == 2) {
      if (!try_shift() && !try_window()) use_raw_or_lookup();
    } else if (!try_shift() && !try_window() && !try_scale() && !try_leading_bits()) {
      use_search();
    }
    return std::move(binning_);
  }

 private:
  [[nodiscard]] Number edge(Cell index) const {
    return binning_.request.axis.edge(binning_.request.bins.begin + index);
  }
  [[nodiscard]] bool floating() const { return core::is_floating(type_); }
  [[nodiscard]] bool can_overflow() const { return thresholds_.size() > bins_; }
  [[nodiscard]] Bits first() const { return thresholds_.front(); }

  /// The last key that is no overflow. Meaningful if some key is inside the bins.
  [[nodiscard]] Bits last() const {
    return can_overflow() ? static_cast<Bits>(thresholds_.back() - 1) : keys_.highest;
  }

  [[nodiscard]] bool has_integers_inside() const {
    return !floating() && !(can_overflow() && thresholds_.back() == first());
  }

  /// Calls visit(key, slot) for the keys from `from` to `to`, in order.
  template <class Visit>
  void for_each_key(Bits from, Bits to, const Visit& visit) const {
    Cell slot = 0;
    for (Bits key = from;; ++key) {
      while (slot < thresholds_.size() && thresholds_[slot] <= key) ++slot;
      visit(key, slot);
      if (key == to) return;
    }
  }

  template <class T>
  const T* keep(std::vector<T>&& table, std::span<const std::byte>& view) {
    const auto kept = std::make_shared<const std::vector<T>>(std::move(table));
    binning_.storage.push_back(kept);
    view = std::as_bytes(std::span(*kept));
    return kept->data();
  }

  void use_raw() {
    binning_.binner = kernels::RawBinner<Bits>{};
    binning_.cells = Cell{keys_.all_bits} + 1;
    binning_.slot_of_cell.assign(binning_.cells, bins_ + 2);
    for_each_key(keys_.lowest, keys_.highest,
                 [&](Bits key, Cell slot) { binning_.slot_of_cell[keys_.bits(key)] = slot; });
  }

  void use_raw_or_lookup() {
    use_raw();
    if (!binning_.request.cell_per_slot) return;
    binning_.binner =
        kernels::LookupBinner{keep(std::exchange(binning_.slot_of_cell, {}), binning_.guide)};
    binning_.cells = bins_ + 3;
  }

  /// The whole axis lies above an integer type.
  void use_underflow() {
    binning_.binner = kernels::ShiftBinner<Bits>{keys_.flip, 0, 0, 0, 0};
    binning_.cells = 3;
    binning_.slot_of_cell.assign(3, 0);
  }

  bool try_shift() {
    if (!has_integers_inside()) return false;
    const std::size_t reachable_bins = std::min<std::size_t>(thresholds_.size(), bins_);
    const auto width = static_cast<Bits>(reachable_bins > 1 ? thresholds_[1] - first() : 1);
    if (!std::has_single_bit(width)) return false;
    for (std::size_t bin = 1; bin < reachable_bins; ++bin) {
      if (static_cast<Bits>(thresholds_[bin] - thresholds_[bin - 1]) != width) return false;
    }
    const Bits last_bin = thresholds_[reachable_bins - 1];
    if (last_bin > last()) return false;
    const auto max_offset =
        static_cast<Bits>(last_bin - first() + std::min<Bits>(last() - last_bin, width - 1));
    binning_.binner = kernels::ShiftBinner<Bits>{keys_.flip, first(), last(), max_offset,
                                                 static_cast<Cell>(std::countr_zero(width))};
    return true;
  }

  bool try_window() {
    if (binning_.request.cell_per_slot || !has_integers_inside()) return false;
    const auto max_offset = static_cast<Bits>(last() - first());
    if (max_offset >= std::max<std::uint64_t>(tuning::max_window<Bits>, bins_)) return false;
    binning_.binner = kernels::ShiftBinner<Bits>{keys_.flip, first(), last(), max_offset, 0};
    binning_.cells = static_cast<Cell>(max_offset) + 3;
    binning_.slot_of_cell.push_back(0);
    for_each_key(first(), last(), [&](Bits, Cell slot) { binning_.slot_of_cell.push_back(slot); });
    binning_.slot_of_cell.push_back(bins_ + 1);
    return true;
  }

  bool try_scale() {
    const Number lo = edge(0);
    const Number width = (edge(bins_) - lo) / bins_;
    if (!std::isfinite(width) || width <= 0) return false;
    if (floating()) return try_float_ruler(lo, width);
    return has_integers_inside() && last() > first() && try_integer_ruler(lo, width);
  }

  [[nodiscard]] std::uint32_t start_of(Cell slot) const { return slot << fraction_bits_; }
  [[nodiscard]] std::uint32_t middle_of(Cell slot) const {
    return start_of(slot) + start_of(1) / 2;
  }

  bool try_float_ruler(Number lo, Number width) {
    using Real = std::conditional_t<sizeof(Bits) == 4, float, double>;
    const kernels::FloatRuler<Real> ruler{
        static_cast<Real>(lo - width), static_cast<Real>(start_of(1) / width),
        static_cast<Real>(middle_of(0)), static_cast<Real>(middle_of(bins_ + 1)),
        static_cast<Real>(middle_of(bins_ + 2))};
    const bool holds_middles = static_cast<Number>(ruler.overflow) == middle_of(bins_ + 1) &&
                               static_cast<Number>(ruler.nan) == middle_of(bins_ + 2);
    return holds_middles && is_monotonic(ruler) && try_ruler(ruler);
  }

  bool try_integer_ruler(Number lo, Number width) {
    const int headroom = std::countl_zero<Bits>(last() - first());
    const Number per_key = start_of(1) / width;
    const Number scale =
        std::ceil(std::ldexp(per_key, 8 * static_cast<int>(sizeof(Bits)) - headroom));
    const Number lead = (core::value_of(type_, keys_.bits(first())) - lo) * per_key;
    if (scale >= 0x1p32L || lead >= start_of(1)) return false;
    return try_ruler(kernels::IntegerRuler<Bits>{
        keys_.flip, first(), last(), static_cast<std::uint32_t>(headroom),
        static_cast<std::uint32_t>(scale), start_of(1) + static_cast<std::uint32_t>(lead),
        start_of(bins_ + 1) - 1, middle_of(0), middle_of(bins_ + 1)});
  }

  template <class Ruler>
  bool try_ruler(const Ruler& ruler) {
    const Strays strays = kernels::cpu::Targets<measure_strays<Ruler, Bits>>::run(
        ruler, keys_, fraction_bits_, thresholds_.data(), static_cast<Cell>(thresholds_.size()));
    const std::int64_t below = strays.below;
    const std::int64_t above = strays.above;
    if (std::max(below, above) >= middle_of(0)) return false;
    // No sample may look at a threshold that was left out.
    const std::int64_t top = ruler.position(keys_.bits(keys_.highest));
    if (top + below >= start_of(static_cast<Cell>(thresholds_.size()) + 1)) return false;
    binning_.binner =
        kernels::ScaleBinner<Ruler>{ruler,
                                    fraction_bits_,
                                    static_cast<std::uint32_t>(below),
                                    static_cast<std::uint32_t>(below + above),
                                    keys_,
                                    keep(std::move(thresholds_), binning_.thresholds)};
    return true;
  }

  /// For Axis::floating, and the same edges from a file. The edge after 1 shows the bits.
  bool try_leading_bits() {
    using Real = std::conditional_t<sizeof(Bits) == 4, float, double>;
    using Binner = kernels::LeadingBitsBinner<Real>;
    if (!floating() || binning_.request.cell_per_slot) return false;
    const auto after_one =
        std::ranges::upper_bound(thresholds_, keys_.key(std::bit_cast<Bits>(Real{1})));
    if (after_one == thresholds_.end()) return false;
    const int bits = -std::ilogb(std::bit_cast<Real>(keys_.bits(*after_one)) - 1);
    if (bits < 0 || bits > 18 || (256U << bits) > bins_) return false;
    const auto shift = static_cast<std::uint32_t>(52 - bits);
    const auto least = std::bit_cast<std::int64_t>(sizeof(Real) == 4 ? 0x1p-150 : 0.0);
    const auto sizes =
        static_cast<Cell>((std::bit_cast<std::int64_t>(Binner::beyond) - least) >> shift);
    const Binner binner{least, shift, sizes + 1};

    std::vector<Cell> slots;
    for (Cell slot = 0; slot < thresholds_.size(); ++slot) {
      const Bits key = thresholds_[slot];
      const Cell cell = binner.cell(keys_.bits(key));
      if (key > keys_.lowest && binner.cell(keys_.bits(key - 1)) == cell) return false;
      slots.resize(cell, slot);
    }
    slots.resize(2 * binner.zero_cell, static_cast<Cell>(thresholds_.size()));
    slots.push_back(bins_ + 2);
    binning_.binner = binner;
    binning_.cells = static_cast<Cell>(slots.size());
    binning_.slot_of_cell = std::move(slots);
    return true;
  }

  void use_search() {
    const std::size_t entries =
        std::clamp(2 * thresholds_.size(), tuning::min_guide_entries, tuning::max_guide_entries);
    kernels::SearchBinner<Bits> search{keys_, bins_ + 2};
    search.first = first();
    search.last = thresholds_.back();
    search.key_shift =
        static_cast<std::uint32_t>(std::bit_width((search.last - search.first) / entries));
    std::vector<Cell> guide = thresholds_by_entry(search, entries);
    if (const auto by_value = spaced_by_value(search, entries)) {
      std::vector<Cell> other = thresholds_by_entry(*by_value, entries);
      if (std::ranges::max(other) <= std::ranges::max(guide)) {
        search = *by_value;
        guide = std::move(other);
      }
    }
    search.first_step = std::bit_floor(std::ranges::max(guide));
    std::exclusive_scan(guide.begin(), guide.end(), guide.begin(), Cell{0});
    search.threshold_count = static_cast<Cell>(thresholds_.size());
    search.guide = keep(std::move(guide), binning_.guide);
    search.thresholds = keep(std::move(thresholds_), binning_.thresholds);
    binning_.binner = search;
  }

  template <class Search>
  [[nodiscard]] std::optional<Search> spaced_by_value(Search search, std::size_t entries) const {
    using Real = typename Search::Real;
    const Number lo = edge(0);
    const auto top = static_cast<Real>(entries - 1);
    search.by_value = true;
    search.ruler = {static_cast<Real>(lo), static_cast<Real>(top / (edge(bins_) - lo)), 0, top,
                    top};
    if (!floating() || !is_monotonic(search.ruler)) return std::nullopt;
    return search;
  }

  template <class Search>
  [[nodiscard]] std::vector<Cell> thresholds_by_entry(const Search& search,
                                                      std::size_t entries) const {
    std::vector<Cell> counts(entries);
    for (const Bits key : thresholds_) ++counts[search.entry(keys_.bits(key))];
    return counts;
  }

  Binning binning_;
  SampleType type_;
  kernels::Keys<Bits> keys_;
  std::vector<Bits> thresholds_;
  Cell bins_;
  std::uint32_t fraction_bits_;  // of a ruler, such that every position fits an int32
};

}  // namespace

void Binning::fold(const std::uint64_t* by_cell, std::span<std::uint64_t> by_slot) const noexcept {
  // The first bins' owner has underflow too, and the last bins' has overflow and NaN.
  const support::Range bins = request.bins;
  const std::size_t first = bins.begin == 0 ? 0 : 1;
  const std::size_t end = bins.size() + (bins.end == request.axis.bins() ? 3 : 1);
  std::uint64_t* const own = by_slot.data() + bins.begin;
  if (slot_of_cell.empty()) {
    for (std::size_t slot = first; slot < end; ++slot) own[slot] += by_cell[slot];
    return;
  }
  for (const Cell slot : slot_of_cell) {
    if (slot >= first && slot < end) own[slot] += *by_cell;
    ++by_cell;
  }
}

bool is_planned_at_once(const Axis& axis, SampleType type) {
  if (axis.kind() != Axis::Kind::integer || core::is_floating(type) || size_of(type) == 1)
    return false;
  const kernels::SortKeys keys = core::sort_keys_of(type);
  const Number lo = axis.edge(0);
  const Number hi = axis.edge(axis.bins());
  return lo >= core::value_of(type, keys.bits(0)) &&
         hi - 1 <= core::value_of(type, keys.bits(keys.last_key)) &&
         hi - lo == static_cast<Number>(axis.bins());
}

// NOLINTNEXTLINE(misc-no-recursion): once, for the wider type
Binning choose_binning(const BinningRequest& request) {
  const auto bins = static_cast<Cell>(request.axis.bins());
  if (const kernels::LabelTable labels = core::Labels::table_of(request.axis); labels.size > 0)
    return {.request = request, .cells = bins + 3, .labels = labels};
  if (request.method == BinningRequest::Method::given_slots)
    return {request, kernels::ShiftBinner<Cell>{0, 1, ~Cell{0}, bins + 1, 0}, bins + 3};
  if (request.method == BinningRequest::Method::as_floats) {
    Binning wide = choose_binning({request.axis, SampleType::f32});
    if (const auto* const scale = std::get_if<kernels::ShortFloatBinner::Wide>(&wide.binner)) {
      wide.binner = kernels::ShortFloatBinner{*scale, request.type};
      wide.request = request;
      return wide;
    }
  }
  return core::with_bits_of(request.type, [&]<class Bits>(Bits) -> Binning {
    if constexpr (sizeof(Bits) > 1) {
      if (request.bins.size() == bins && is_planned_at_once(request.axis, request.type)) {
        const kernels::Keys<Bits> keys = core::keys_of<Bits>(request.type);
        const Bits first =
            keys.key(static_cast<Bits>(core::bits_of(request.type, request.axis.edge(0))));
        const auto reach = static_cast<Bits>(bins - 1);
        return {request,
                kernels::ShiftBinner<Bits>{keys.flip, first, static_cast<Bits>(first + reach),
                                           reach, 0},
                bins + 3};
      }
    }
    return Chooser<Bits>(request).choose();
  });
}

}  // namespace cohist::engine
