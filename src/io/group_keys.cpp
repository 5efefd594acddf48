#include "src/io/group_keys.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <utility>

#include "cohist/error.hpp"
#include "src/io/table/cell.hpp"

namespace cohist::io {
namespace {

using Keys = std::vector<std::vector<std::string_view>>;

std::string_view cell_at(const Keys& keys, std::size_t key, std::size_t column) {
  return column < keys[key].size() ? keys[key][column] : "";
}

/// Empty unless each cell of the column is a number or empty.
std::vector<Number> values_in(const Keys& keys, std::size_t column) {
  std::vector<Number> values;
  for (std::size_t key = 0; key < keys.size(); ++key) {
    const std::string_view text = cell_at(keys, key, column);
    const Cell cell = parse_cell(text, {});
    if (!text.empty() && cell.kind != Cell::Kind::real && cell.kind != Cell::Kind::long_integer)
      return {};
    values.push_back(text.empty() ? -HUGE_VALL : cell.exact_value());
  }
  return values;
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
  for (std::uint32_t size = 0; !key.empty(); key.remove_prefix(sizeof size + size)) {
    std::memcpy(&size, key.data(), sizeof size);
    cells.push_back(key.substr(sizeof size, size));
  }
  return cells;
}

GroupKeys::Entry& GroupKeys::Shard::entry_of(std::string_view key, std::uint32_t hash) {
  for (std::size_t index = hash;; ++index) {
    Entry& entry = entries[index & (entries.size() - 1)];
    if (entry.size == 0 || (entry.hash == hash && key_of(entry) == key)) return entry;
  }
}

std::uint32_t GroupKeys::number_of(std::string_view key, std::uint64_t hash) {
  Shard& shard = shards_[(hash >> 32) % shards_.size()];
  const std::lock_guard lock(shard.mutex);
  Entry& entry = shard.entry_of(key, static_cast<std::uint32_t>(hash));
  if (entry.size > 0) return entry.number;
  const std::uint32_t number = count_++;
  if (number >= max_groups)
    throw Error(
        "--group-by gives over 4,194,304 groups, which is the limit; choose a column with fewer "
        "different cells");
  entry = {static_cast<std::uint32_t>(hash), number, shard.text.size(), key.size()};
  shard.text += key;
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
  for (const Shard& shard : shards_) {
    for (const Entry& entry : shard.entries) {
      if (entry.size > 0) keys[entry.number] = shard.key_of(entry);
    }
  }
  return keys;
}

std::vector<std::uint32_t> order_of(const Keys& keys) {
  std::vector<std::vector<Number>> values(keys.empty() ? 1 : keys.front().size());
  for (std::size_t column = 0; column < values.size(); ++column)
    values[column] = values_in(keys, column);

  // Most pairs differ in this, which spares following their pointers.
  std::vector<std::pair<double, std::uint32_t>> leads(keys.size());
  for (std::uint32_t key = 0; key < keys.size(); ++key) {
    leads[key] = {values.front().empty()
                      ? static_cast<double>(first_bytes_of(cell_at(keys, key, 0)))
                      : static_cast<double>(values.front()[key]),
                  key};
  }
  std::ranges::sort(leads, [&](const auto& one, const auto& other) {
    if (one.first != other.first) return one.first < other.first;
    for (std::size_t column = 0; const std::vector<Number>& own : values) {
      if (!own.empty() && own[one.second] != own[other.second])
        return own[one.second] < own[other.second];
      const auto order = cell_at(keys, one.second, column) <=> cell_at(keys, other.second, column);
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
