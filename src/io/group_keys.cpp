#include "src/io/group_keys.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>
#include <utility>

#include "cohist/axis.hpp"
#include "cohist/error.hpp"
#include "src/io/table/cell.hpp"
#include "src/io/text.hpp"
#include "support/slices.hpp"

namespace cohist::io {
namespace {

using Keys = std::span<const std::string_view>;

constexpr std::size_t recent_keys = 4096;
constexpr std::uint64_t least_slice_keys = 1 << 14;

/// Empty once the key is.
std::string_view take_cell(std::string_view& key) {
  if (key.empty()) return key;
  std::uint32_t size = 0;
  std::memcpy(&size, key.data(), sizeof size);
  const std::string_view cell = key.substr(sizeof size, size);
  key.remove_prefix(sizeof size + size);
  return cell;
}

std::string_view cell_at(std::string_view key, std::size_t column) {
  for (; column > 0; --column) take_cell(key);
  return take_cell(key);
}

/// Empty unless each cell of the column is a number or empty.
std::vector<Number> values_in(Keys keys, std::size_t column) {
  std::vector<Number> values(keys.size());
  std::atomic has_word = false;
  support::for_each_slice(keys.size(), least_slice_keys, [&](support::Range slice) {
    for (std::size_t key = slice.begin; key < slice.end && !has_word; ++key) {
      const std::string_view text = cell_at(keys[key], column);
      const Cell cell = parse_cell(text, {});
      if (!text.empty() && cell.kind != Cell::Kind::real && cell.kind != Cell::Kind::long_integer)
        has_word = true;
      else
        values[key] = text.empty() ? -HUGE_VALL : cell.exact_value();
    }
  });
  if (has_word) return {};
  return values;
}

/// How many bytes the first cells of all keys begin with alike.
std::size_t shared_bytes_of(Keys keys) {
  std::string_view shared = cell_at(keys.front(), 0);
  for (std::size_t key = 1; key < keys.size() && !shared.empty(); ++key)
    shared = {shared.begin(), std::ranges::mismatch(shared, cell_at(keys[key], 0)).in1};
  return shared.size();
}

/// They sort as the text does, unless they are equal.
std::uint64_t first_bytes_of(std::string_view text) {
  std::uint64_t bytes = 0;
  for (std::size_t index = 0; index < sizeof bytes; ++index)
    bytes = bytes << 8 | (index < text.size() ? static_cast<unsigned char>(text[index]) : 0U);
  return bytes;
}

}  // namespace

void append_cell(std::string& key, std::string_view cell) {
  const auto size = static_cast<std::uint32_t>(cell.size());
  key.append(reinterpret_cast<const char*>(&size), sizeof size).append(cell);
}

std::vector<std::string_view> cells_in(std::string_view key) {
  std::vector<std::string_view> cells;
  while (!key.empty()) cells.push_back(take_cell(key));
  return cells;
}

GroupKeys::Entry& GroupKeys::Shard::entry_of(std::string_view key, std::uint32_t hash) {
  for (std::size_t index = hash;; ++index) {
    Entry& entry = entries[index & (entries.size() - 1)];
    if (entry.size == 0 || (entry.hash == hash && key_of(entry) == key)) return entry;
  }
}

std::vector<std::uint32_t> GroupKeys::numbers_of(std::string_view text,
                                                 std::span<const std::uint32_t> ends) {
  // Rows with a recent key share its lookup, so that threads seldom meet at a frequent one.
  std::vector<Lookup> lookups(1);  // no key is empty, so this one matches none
  std::vector<std::uint32_t> recent(recent_keys);
  std::vector<std::uint32_t> rows(ends.size());
  for (std::size_t row = 0, begin = 0; row < rows.size(); begin = ends[row++]) {
    const std::string_view key = text.substr(begin, ends[row] - begin);
    const std::uint64_t hash = std::hash<std::string_view>()(key);
    std::uint32_t& known = recent[hash % recent_keys];
    if (lookups[known].hash != hash || lookups[known].key != key) {
      known = static_cast<std::uint32_t>(lookups.size());
      lookups.push_back({key, hash});
    }
    rows[row] = known;
  }
  look_up(std::span(lookups).subspan(1));
  for (std::uint32_t& row : rows) row = lookups[row].number;
  return rows;
}

/// Each shard is locked once, and the cache misses of its lookups overlap.
void GroupKeys::look_up(std::span<Lookup> lookups) {
  std::array<std::uint32_t, shard_count + 1> starts{};
  for (const Lookup& lookup : lookups) ++starts[lookup.shard()];
  std::inclusive_scan(starts.begin(), starts.end(), starts.begin());
  std::vector<Lookup*> by_shard(lookups.size());
  for (Lookup& lookup : lookups) by_shard[--starts[lookup.shard()]] = &lookup;

  for (std::size_t step = 0; step < shard_count && !lookups.empty(); ++step) {
    const std::size_t index = (lookups.back().shard() + step) % shard_count;  // threads start apart
    const auto own = std::span(by_shard).subspan(starts[index], starts[index + 1] - starts[index]);
    if (own.empty()) continue;
    Shard& shard = shards_[index];
    const std::lock_guard lock(shard.mutex);
    for (const Lookup* lookup : own) __builtin_prefetch(&shard.first_entry(lookup->hash));
    for (const Lookup* lookup : own)
      __builtin_prefetch(shard.text.data() + shard.first_entry(lookup->hash).begin);
    for (Lookup* lookup : own) lookup->number = number_in(shard, *lookup);
  }
}

std::uint32_t GroupKeys::number_in(Shard& shard, const Lookup& lookup) {
  const auto hash = static_cast<std::uint32_t>(lookup.hash);
  Entry& entry = shard.entry_of(lookup.key, hash);
  if (entry.size > 0) return entry.number;
  for (std::string_view rest = lookup.key; !rest.empty();) {
    if (const std::string_view cell = take_cell(rest); !is_utf8(cell))
      throw Error("the key " + quoted_text(cell) +
                  " is not UTF-8; name the table's --encoding, such as cp1252");
  }
  const std::uint32_t number = count_++;
  if (number >= max_groups)
    throw Error(
        "--group-by gives over 4,194,304 groups, which is the limit; choose a column with fewer "
        "different cells");
  entry = {hash, number, shard.text.size(), lookup.key.size()};
  shard.text += lookup.key;
  if (2 * ++shard.used > shard.entries.size()) {
    for (const Entry& old :
         std::exchange(shard.entries, std::vector<Entry>(2 * shard.entries.size()))) {
      if (old.size > 0) shard.entry_of(shard.key_of(old), old.hash) = old;
    }
  }
  return number;
}

std::vector<std::string_view> GroupKeys::all() const {
  std::vector<std::string_view> keys(count_);
  support::for_each_slice(
      shard_count, keys.size() < least_slice_keys ? shard_count : 1, [&](support::Range slice) {
        for (const Shard& shard : std::span(shards_).subspan(slice.begin, slice.size())) {
          for (const Entry& entry : shard.entries) {
            if (entry.size > 0) keys[entry.number] = shard.key_of(entry);
          }
        }
      });
  return keys;
}

std::vector<std::uint32_t> order_of(Keys keys) {
  if (keys.empty()) return {};
  std::vector<std::vector<Number>> values(cells_in(keys.front()).size());
  for (std::size_t column = 0; column < values.size(); ++column)
    values[column] = values_in(keys, column);

  // Most pairs differ in this, which spares following their pointers.
  std::vector<std::pair<double, std::uint32_t>> leads(keys.size());
  const std::size_t shared = values.front().empty() ? shared_bytes_of(keys) : 0;
  for (std::uint32_t key = 0; key < keys.size(); ++key) {
    leads[key] = {values.front().empty()
                      ? static_cast<double>(first_bytes_of(cell_at(keys[key], 0).substr(shared)))
                      : static_cast<double>(values.front()[key]),
                  key};
  }
  support::sort_in_slices(leads, [&](const auto& one, const auto& other) {
    if (one.first != other.first) return one.first < other.first;
    for (std::size_t column = 0; const std::vector<Number>& own : values) {
      if (!own.empty() && own[one.second] != own[other.second])
        return own[one.second] < own[other.second];
      const auto order = cell_at(keys[one.second], column) <=> cell_at(keys[other.second], column);
      if (std::is_neq(order)) return std::is_lt(order);
      ++column;
    }
    return false;
  });
  std::vector<std::uint32_t> order(keys.size());
  std::ranges::transform(leads, order.begin(), [](const auto& lead) { return lead.second; });
  return order;
}

}  // namespace cohist::io
