#include "kernels/cpu/weighted_selector.hpp"

#include <algorithm>
#include <array>
#include <utility>

namespace cohist::kernels::cpu {
namespace {

/// Moves the items whose keys pass to the front, with no branch. Returns their number and weight.
template <class Item, class Passes>
std::pair<std::size_t, Unsigned128> move_to_front(std::span<Item> items, const Passes& passes) {
  Item* front = items.data();
  CutWeight weight;
  for (Item& place : items) {
    const Item item = place;
    const std::uint64_t taken = passes(item.key) ? 1 : 0;
    weight += {item.weight.high & (0 - taken), item.weight.low & (0 - taken)};
    place = *front;
    *front = item;
    front += taken;
  }
  return {front - items.data(), weight.value()};
}

}  // namespace

/// The middle one of three at random, so that no order of the values is slow.
std::uint64_t WeightedSelector::pivot_of(std::span<const Item> items) {
  std::array<std::uint64_t, 3> keys{};
  for (std::uint64_t& key : keys) {
    dice_ = dice_ * 6364136223846793005 + 1;
    key = items[(dice_ >> 32) * items.size() >> 32].key;
  }
  return support::greater(support::lesser(keys[0], keys[1]),
                          support::lesser(support::greater(keys[0], keys[1]), keys[2]));
}

bool WeightedSelector::select(std::span<const std::uint64_t> keys, std::span<const double> weights,
                              double greatest_weight, std::span<const double> q,
                              std::uint64_t* found) {
  if (items_.size() < keys.size()) items_.resize(keys.size());
  const WeightCutter cut(greatest_weight);
  CutWeight total;
  for (std::size_t index = 0; index < keys.size(); ++index) {
    items_[index] = {keys[index], cut(weights[index])};
    total += items_[index].weight;
  }
  goals_.clear();
  for (const double one : q) goals_.emplace_back(one, total.value(), keys.size());

  bool are_certain = true;
  pending_.assign(1, {std::span(items_).first(keys.size()), 0, goals_});
  while (!pending_.empty()) {
    auto [items, before, goals] = pending_.back();
    pending_.pop_back();
    // Passes over some of the items, and takes the goals that they reach.
    const auto take = [&, &rest = items, &left = goals, &sum = before](const auto& passes) {
      const auto [size, weight] = move_to_front(rest, passes);
      const auto end = std::ranges::upper_bound(left, sum + weight, {}, &WeightGoal::weight);
      const Part taken{rest.first(size), std::exchange(sum, sum + weight), {left.begin(), end}};
      rest = rest.subspan(size);
      left = {end, left.end()};
      return taken;
    };
    while (!goals.empty()) {
      const std::uint64_t pivot = pivot_of(items);
      const Part lower = take([=](std::uint64_t key) { return key < pivot; });
      if (!lower.goals.empty()) pending_.push_back(lower);
      if (!lower.items.empty()) continue;
      for (const WeightGoal& goal : take([=](std::uint64_t key) { return key == pivot; }).goals) {
        found[&goal - goals_.data()] = pivot;
        are_certain = are_certain && goal.is_certain(lower.before, before);
      }
    }
  }
  return are_certain;
}

}  // namespace cohist::kernels::cpu
