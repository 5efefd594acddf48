#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <mutex>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace cohist::io {

inline constexpr std::uint32_t max_groups = 1 << 22;

/// A key is the text of some cells. This adds one to it.
void append_cell(std::string& key, std::string_view cell);
[[nodiscard]] std::vector<std::string_view> cells_in(std::string_view key);

/// Numbers the keys of groups as any thread first meets them.
class GroupKeys {
 public:
  /// Of the keys that lie one after another in `text`. Throws an Error beyond max_groups.
  [[nodiscard]] std::vector<std::uint32_t> numbers_of(std::string_view text,
                                                      std::span<const std::uint32_t> ends);

  /// By their numbers. They last until the next new key.
  [[nodiscard]] std::vector<std::string_view> all() const;

 private:
  static constexpr std::size_t shard_count = 256;

  struct Lookup {
    std::string_view key;
    std::uint64_t hash = 0;
    std::uint32_t number = 0;

    [[nodiscard]] std::size_t shard() const { return (hash >> 32) % shard_count; }
  };

  struct Entry {
    std::uint32_t hash;
    std::uint32_t number;
    std::size_t begin;  // in the shard's text
    std::size_t size;   // 0 if the entry is empty, since a key has at least one byte
  };

  struct alignas(64) Shard {
    [[nodiscard]] Entry& first_entry(std::uint64_t hash) {
      return entries[hash & (entries.size() - 1)];
    }
    [[nodiscard]] Entry& entry_of(std::string_view key, std::uint32_t hash);
    [[nodiscard]] std::string_view key_of(const Entry& entry) const {
      return std::string_view(text).substr(entry.begin, entry.size);
    }

    std::mutex mutex;
    std::vector<Entry> entries = std::vector<Entry>(8);
    std::size_t used = 0;
    std::string text;
  };

  void look_up(std::span<Lookup> lookups);
  [[nodiscard]] std::uint32_t number_in(Shard& shard, const Lookup& lookup);

  std::array<Shard, shard_count> shards_;
  std::atomic<std::uint32_t> count_ = 0;
};

/// The numbers of these keys in order, cell by cell. A column whose cells are all numbers or empty
/// goes by value, and any other by its bytes. An empty cell comes first.
[[nodiscard]] std::vector<std::uint32_t> order_of(std::span<const std::string_view> keys);

}  // namespace cohist::io
