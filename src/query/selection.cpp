#include "src/query/selection.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <utility>

#include "kernels/weighted_row.hpp"
#include "src/engine/tuning.hpp"

namespace cohist::query {
namespace {

using kernels::Bracket;
using kernels::Bucket;

// The buckets of a pass take at most 12 MiB, which the shared histogram holds, unless there are so
// many brackets that each would have fewer than the least.
constexpr std::uint64_t buckets_of_pass = 1 << 19;
constexpr std::uint64_t least_buckets = 4;
constexpr std::uint64_t buckets_of_bracket = 1 << 16;

/// A mark, which has no cells, covers no key.
std::uint64_t key_after(const Bracket& bracket) {
  return bracket.cells > 0 ? bracket.last + 1 : bracket.first;
}

Bucket bucket_at(std::span<const std::uint64_t> buckets, std::size_t cell) {
  return kernels::load_sum<Bucket>(&buckets[cell * kernels::words_in<Bucket>]);
}

/// Some keys and how many values have them. If it `is_tight`, values have the two ends.
struct Stretch {
  std::uint64_t first;
  std::uint64_t last;
  std::uint64_t count;
  bool is_tight;
  const core::ExactNumber* weight = nullptr;
};

}  // namespace

struct Selection::Sifted {
  template <class Visit>
  void for_each_bucket(const Bracket& bracket, bool are_tight, const Visit& visit) const {
    for (std::size_t cell = bracket.first_cell; cell < bracket.first_cell + bracket.cells; ++cell) {
      const Bucket bucket = bucket_at(buckets, cell);
      if (bucket.count == 0) continue;
      visit(Stretch{bucket.least(), bucket.greatest, bucket.count, are_tight,
                    weights.empty() ? nullptr : &weights[cell]});
    }
  }

  std::span<const std::uint64_t> buckets;
  std::span<const core::ExactNumber> weights{};
};

/// Is shown stretches in order, and narrows each of some targets to the one that holds its rank.
class Selection::Locator {
 public:
  Locator(Selection& selection, support::Range targets, std::uint64_t before)
      : below(before), open(targets), selection_(selection) {}

  void see(const Stretch& stretch) {
    const std::uint64_t end = below + stretch.count;
    if (stretch.weight != nullptr) {
      see_weight(stretch, *stretch.weight);
    } else {
      while (!open.empty() && selection_.targets_[open.begin].rank < end) {
        Target& target = narrow_next(stretch);
        if (stretch.is_tight && target.rank == below) target.last = stretch.first;
        if (stretch.is_tight && target.rank == end - 1) target.first = target.last;
      }
    }
    below = end;
  }

  std::uint64_t below;
  core::ExactNumber weight_below;
  support::Range open;

 private:
  Target& narrow_next(const Stretch& stretch) {
    Target& target = selection_.targets_[open.begin++];
    return target = {target.group, target.rank, stretch.first, stretch.last, below, stretch.count};
  }

  void see_weight(const Stretch& stretch, const core::ExactNumber& weight) {
    if (weight.is_zero()) return;
    core::ExactNumber through = weight_below + weight;
    for (; !open.empty(); narrow_next(stretch)) {
      Goal& goal = selection_.goals_[open.begin];
      if ((through - goal.needed).is_negative()) break;
      goal = {goal.needed - weight_below, weight};
    }
    weight_below = std::move(through);
  }

  Selection& selection_;
};

Selection::Selection(QuantileRule rule, GroupCells groups, Expected expected,
                     std::optional<std::vector<kernels::Cell>> chosen)
    : rule_(std::move(rule)),
      groups_(groups),
      expected_(expected),
      chosen_(std::move(chosen)),
      sieve_{groups} {
  by_size_.resize(rule_.is_weighted ? rule_.q.size() : 0);
  std::iota(by_size_.begin(), by_size_.end(), 0);
  std::ranges::sort(by_size_, {}, [this](std::size_t quantile) { return rule_.q[quantile]; });
  const kernels::SortKeys& keys = rule_.keys;
  const std::uint64_t each =
      expected.values.value_or(~std::uint64_t{0}) / std::max<std::uint64_t>(group_count(), 1);
  sieve_.is_by_pattern = !rule_.is_weighted && core::is_floating(rule_.type) &&
                         size_of(rule_.type) > 2 && groups.row_bins == 1 &&
                         groups.rows * buckets_of_bracket <= buckets_of_pass &&
                         each >= 16 * buckets_of_bracket;
  const std::uint64_t buckets = sieve_.is_by_pattern
                                    ? buckets_of_bracket
                                    : std::clamp(each, least_buckets, most_buckets(group_count()));
  for (std::uint64_t number = 0; number < group_count(); ++number) {
    const std::uint64_t group = group_at(number);
    // Minus infinity is the last key of its pattern.
    if (sieve_.is_by_pattern) sieve_.add(group, 0, 0, 1);
    sieve_.add(group, sieve_.is_by_pattern ? 1 : 0, keys.last_number, buckets);
    if (keys.last_number < keys.last_key) sieve_.add(group, keys.last_number + 1, keys.last_key, 1);
  }
}

void Selection::start_with(Sieve sampled) {
  sieve_ = std::move(sampled);
  is_sampled_ = true;
}

std::uint64_t Selection::most_buckets(std::uint64_t brackets) const {
  const bool has_weights = rule_.is_weighted;
  std::uint64_t all = has_weights ? tuning::weighted_buckets_of_pass : buckets_of_pass;
  if (expected_.passes == Passes::cheap &&
      (has_weights || size_of(rule_.type) > 2 || groups_.row_bins > 1)) {
    all = std::clamp(std::max(tuning::cheap_buckets_per_group * group_count(), 8 * brackets),
                     has_weights ? tuning::cheap_weighted_buckets
                                 : tuning::cheap_bucket_bytes / size_of(rule_.type),
                     all);
  }
  return std::clamp(all / std::max<std::uint64_t>(brackets, 1), least_buckets,
                    has_weights ? tuning::weighted_buckets_of_bracket : buckets_of_bracket);
}

bool Selection::is_last_pass() const {
  return std::ranges::all_of(sieve_.brackets, [this](const Bracket& bracket) {
    const bool is_unranked =
        bracket.first > rule_.keys.last_number && rule_.nans != Nans::sorted_last;
    return bracket.shift == 0 || is_unranked;
  });
}

unsigned Selection::most_passes() const {
  const auto bits_of = [this](std::uint64_t brackets) {
    return static_cast<unsigned>(std::bit_width(most_buckets(brackets))) - 1;
  };
  const auto key_bits = static_cast<unsigned>(std::bit_width(rule_.keys.last_key));
  const unsigned left = key_bits - std::min(key_bits, bits_of(groups_.groups()));
  return 1 + support::divide_up(left, bits_of(groups_.groups() * 2 * rule_.q.size()));
}

void Selection::advance(std::span<const std::uint64_t> buckets) {
  advance(Sifted{buckets});
}

void Selection::advance(const core::ExactSums& weighted_buckets) {
  check_weights(weighted_buckets);
  std::vector<std::uint64_t> buckets(sieve_.words());
  std::vector<core::ExactNumber> weights(sieve_.buckets);
  weighted_buckets.for_each_total({0, sieve_.buckets}, [&](std::size_t cell, const auto& total) {
    kernels::add_sum(&buckets[cell * kernels::words_in<Bucket>], total.keys);
    weights[cell] = core::ExactNumber(total.sum);
  });
  advance(Sifted{buckets, weights});
}

void Selection::advance(const Sifted& sifted) {
  if (sifted.buckets.size() != sieve_.words())
    throw InvalidArgument("the buckets are not the sieve's");
  sizes_.empty() ? locate_first(sifted) : locate_again(sifted);
  make_next_sieve();
}

template <class Visit>
void Selection::for_each_first_stretch(const Sifted& sifted, std::uint64_t group,
                                       const Visit& visit) const {
  std::uint64_t seen = 0;
  std::uint64_t next_key = 0;
  const auto see = [&](const Stretch& stretch) {
    seen += stretch.count;
    visit(stretch);
  };
  // After a sample, the values between two brackets are known only by their number.
  const auto see_gap = [&](std::uint64_t last, std::uint64_t up_to_last) {
    if (up_to_last < seen) refuse_change();
    if (up_to_last > seen) see({next_key, last, up_to_last - seen, false});
  };
  const std::size_t group_brackets = sieve_.brackets.size() / sizes_.size();
  for (std::size_t index = 0; index < group_brackets; ++index) {
    const Bracket& bracket = sieve_.brackets[group * group_brackets + index];
    if (is_sampled_)
      see_gap(bracket.first - 1, bucket_at(sifted.buckets, sieve_.buckets + index).count);
    sifted.for_each_bucket(bracket, !sieve_.is_by_pattern, see);
    next_key = key_after(bracket);
  }
  if (is_sampled_) see_gap(rule_.keys.last_key, expected_.values.value_or(0));
}

void Selection::locate_first(const Sifted& sifted) {
  sizes_.resize(group_count());
  for (std::uint64_t group = 0; group < sizes_.size(); ++group) {
    core::ExactNumber weight;
    for_each_first_stretch(sifted, group, [&](const Stretch& stretch) {
      if (stretch.weight != nullptr) weight = weight + *stretch.weight;
      sizes_[group].values += stretch.count;
      if (stretch.first > rule_.keys.last_number) sizes_[group].nans += stretch.count;
    });
    const std::size_t first_target = targets_.size();
    rule_.is_weighted ? add_goals(group, weight) : add_targets(group);
    Locator locator(*this, {first_target, targets_.size()}, 0);
    for_each_first_stretch(sifted, group, [&](const Stretch& stretch) { locator.see(stretch); });
  }
}

void Selection::add_targets(std::uint64_t group) {
  const std::uint64_t ranked = rule_.ranked(sizes_[group].values, sizes_[group].nans);
  const auto earlier = static_cast<std::ptrdiff_t>(targets_.size());
  for (std::size_t quantile = 0; ranked > 0 && quantile < rule_.q.size(); ++quantile) {
    const Position position = rule_.position(rule_.q[quantile], ranked);
    targets_.push_back({group, position.low, 0, 0, 0, 0});
    if (position.high != position.low) targets_.push_back({group, position.high, 0, 0, 0, 0});
  }
  std::ranges::sort(targets_.begin() + earlier, targets_.end(), {}, &Target::rank);
}

void Selection::add_goals(std::uint64_t group, const core::ExactNumber& weight) {
  GroupSize& size = sizes_[group];
  size.is_weightless = weight.is_zero() && size.values > 0;
  if (weight.is_zero() || rule_.ranked(size.values, size.nans) == 0) return;
  for (const std::size_t quantile : by_size_) {
    const kernels::Share share(rule_.q[quantile]);
    targets_.push_back({group, quantile, 0, 0, 0, 0});
    goals_.push_back({weight.times(share.numerator, -share.shift)});
  }
}

void Selection::locate_again(const Sifted& sifted) {
  support::Range own{0, 0};
  for (const Bracket& bracket : sieve_.brackets) {
    for (own.begin = own.end; targets_[own.begin].first == targets_[own.begin].last;) ++own.begin;
    const Target was = targets_[own.begin];
    own.end = own.begin;
    while (own.end < targets_.size() && targets_[own.end].group == was.group &&
           targets_[own.end].first == was.first)
      ++own.end;
    const core::ExactNumber weight =
        goals_.empty() ? core::ExactNumber() : goals_[own.begin].inside;
    Locator locator(*this, own, was.below);
    sifted.for_each_bucket(bracket, true, [&](const Stretch& stretch) { locator.see(stretch); });
    if (locator.below != was.below + was.inside || !(locator.weight_below - weight).is_zero())
      refuse_change();
  }
}

std::vector<const Selection::Target*> Selection::open_targets() const {
  std::vector<const Target*> open;
  for (const Target& target : targets_) {
    const bool is_new =
        open.empty() || open.back()->group != target.group || open.back()->first != target.first;
    if (target.first < target.last && is_new) open.push_back(&target);
  }
  return open;
}

void Selection::make_next_sieve() {
  const std::vector<const Target*> open = open_targets();
  std::uint64_t all_values = 0;
  std::uint64_t open_values = 0;
  for (const GroupSize& size : sizes_) all_values += size.values;
  for (const Target* const target : open) open_values += target->inside;
  sieve_ = {.groups = groups_,
            .density = static_cast<double>(open_values) / static_cast<double>(all_values)};
  const std::uint64_t most = most_buckets(open.size());
  for (const Target* const target : open) {
    std::uint64_t buckets = most;
    if (expected_.passes == Passes::dear) {
      buckets = std::min(
          most, std::max(tuning::buckets_per_value * target->inside, all_values / open.size()));
    } else if (expected_.passes == Passes::cheap) {  // so that all buckets fill about evenly
      const double share = static_cast<double>(target->inside) / static_cast<double>(open_values);
      buckets =
          std::clamp(static_cast<std::uint64_t>(share * static_cast<double>(most * open.size())),
                     least_buckets, tuning::buckets_per_value * target->inside);
    }
    sieve_.add(group_at(target->group), target->first, target->last, buckets);
  }
}

std::optional<Gathering> Selection::gathering() const {
  if (sizes_.empty() || rule_.is_weighted || (group_count() == 1 && is_few(sieve_, rule_.type)) ||
      is_last_pass())
    return std::nullopt;
  // Each rank is selected by itself, which must not take longer than the pass would.
  std::uint64_t work = 0;
  std::uint64_t values = 0;
  for (const Target& target : targets_) work += target.first < target.last ? target.inside : 0;
  for (const GroupSize& size : sizes_) values += size.values;
  if (work > 2 * values) return std::nullopt;
  Gathering all{Sieve{groups_}};
  const std::vector<const Target*> open = open_targets();
  auto next = open.begin();
  for (const Target& target : targets_) {
    if (target.first == target.last) continue;
    if (next != open.end() && *next == &target) {
      const std::uint64_t end = all.starts.back() + (*next++)->inside;
      if (target.inside > tuning::longest_row_of_many ||
          end * size_of(rule_.type) > tuning::most_copied_bytes)
        return std::nullopt;
      all.sieve->add(group_at(target.group), target.first, target.last, 1);
      all.starts.push_back(static_cast<kernels::Cell>(end));
    }
    const auto length = static_cast<std::uint32_t>(target.inside);
    all.rows.push_back({all.starts.back() - length, length,
                        static_cast<std::uint32_t>(target.rank - target.below)});
  }
  return all;
}

void Selection::resolve(const Column& found) {
  core::with_bits_of(rule_.type, [&]<class Bits>(Bits) {
    const Bits* next = found.as<Bits>().data();
    for (Target& target : targets_) {
      if (target.first < target.last) target.first = target.last = rule_.keys.key(*next++);
    }
  });
  sieve_ = {groups_};
}

void Selection::deliver(FoundQuantiles& found) const {
  auto next = targets_.begin();
  for (std::uint64_t group = 0; group < sizes_.size(); ++group) {
    const auto end =
        std::find_if(next, targets_.end(), [&](const Target& one) { return one.group != group; });
    const auto key_at = [&](std::uint64_t rank) {
      return next == end ? 0 : std::ranges::lower_bound(next, end, rank, {}, &Target::rank)->first;
    };
    const auto [values, nans, is_weightless] = sizes_[group];
    found.empty_groups += rule_.is_empty(values, nans) ? 1U : 0U;
    found.weightless_groups += is_weightless ? 1U : 0U;
    const bool has_goals = rule_.is_weighted && next != end;
    for (; has_goals && next != end; ++next)
      found.set(rule_, next->rank, group_at(group), next->first, next->first, 0);
    const std::uint64_t ranked = rule_.is_weighted ? 0 : rule_.ranked(values, nans);
    for (std::size_t quantile = 0; !has_goals && quantile < rule_.q.size(); ++quantile) {
      const auto [low, high, gamma] = rule_.position(rule_.q[quantile], ranked);
      found.set(rule_, quantile, group_at(group), key_at(low), key_at(high), gamma);
    }
    next = end;
  }
}

void Selection::save(Message& message) const {
  message.insert(message.end(), {sizes_.size(), targets_.size()});
  for (const auto& [values, nans, is_weightless] : sizes_)
    message.insert(message.end(), {values, nans, is_weightless ? 1U : 0U});
  for (const auto& [group, rank, first, last, below, inside] : targets_)
    message.insert(message.end(), {group, rank, first, last, below, inside});
  for (const auto& [needed, inside] : goals_) {
    put_number(message, needed);
    put_number(message, inside);
  }
}

void Selection::restore(MessageReader& message) {
  const std::uint64_t groups = message.next();
  const std::uint64_t targets = message.next();
  if (groups == 0) return;
  MessageReader::expect(groups == groups_.groups());
  sizes_.clear();
  targets_.clear();
  while (sizes_.size() < groups)
    sizes_.push_back({message.next(), message.next(), message.next() != 0});
  while (targets_.size() < targets) {
    const std::span saved = message.next(6);
    MessageReader::expect(saved[0] < groups && saved[3] <= rule_.keys.last_key &&
                          (!rule_.is_weighted || saved[1] < rule_.q.size()));
    targets_.push_back({saved[0], saved[1], saved[2], saved[3], saved[4], saved[5]});
  }
  goals_.resize(rule_.is_weighted ? targets : 0);
  for (Goal& goal : goals_) goal = {take_number(message), take_number(message)};
  make_next_sieve();
}

}  // namespace cohist::query
