#include "src/io/table/alignment.hpp"

#include <algorithm>
#include <string>

namespace cohist::io {
namespace {

// With more, trying each would take long.
constexpr std::size_t most_places = 256;

bool begins_character(char byte) {
  return (static_cast<unsigned char>(byte) & 0xc0U) != 0x80U;
}

/// With one byte for each character.
std::string narrowed(std::string_view line) {
  std::string narrow(line);
  std::erase_if(narrow, [](char byte) { return !begins_character(byte); });
  return narrow;
}

std::size_t characters_before(const Row& row, std::size_t cell) {
  const auto bytes = static_cast<std::size_t>(row.fields[cell].data() - row.text.data());
  return static_cast<std::size_t>(
      std::ranges::count_if(row.text.substr(0, bytes), begins_character));
}

}  // namespace

Alignment::Alignment(std::span<const std::string_view> lines, std::size_t columns,
                     bool is_open_ended) {
  if (std::ranges::none_of(lines, is_padded)) return;
  std::string used;  // all lines, printed over each other
  for (const std::string_view line : lines) {
    const std::string narrow = narrowed(line);
    used.resize(std::max(used.size(), narrow.size()), ' ');
    for (std::size_t at = 0; at < narrow.size(); ++at) {
      if (narrow[at] == '\t') return;
      if (narrow[at] != ' ') used[at] = 'x';
    }
  }
  for (std::size_t at = used.find('x'); at != std::string::npos; at = used.find('x', at)) {
    const std::size_t end = std::min(used.find(' ', at), used.size());
    if (!is_open_ended || places_.size() < columns) places_.push_back({at, end});
    at = places_.back().end = end;
  }
  join_stray_words(lines, columns);
  if (places_.size() != columns) places_.clear();
}

/// A word of the longest cell, as the 7 of "Pier 7", may stand clear of all the others.
void Alignment::join_stray_words(std::span<const std::string_view> lines, std::size_t columns) {
  if (places_.size() > most_places) return;
  for (std::size_t index = places_.size(); index-- > 1 && places_.size() > columns;) {
    const auto is_rare = [&](std::size_t column) {
      const auto lacks = [&](std::string_view line) { return is_blank(line, column); };
      return 2 * std::ranges::count_if(lines, lacks) >= std::ssize(lines);
    };
    if (places_[index].begin != places_[index - 1].end + 1 ||
        !(is_rare(index) || is_rare(index - 1)))
      continue;
    places_[index - 1].end = places_[index].end;
    places_.erase(places_.begin() + static_cast<std::ptrdiff_t>(index));
  }
}

bool Alignment::is_blank(std::string_view line, std::size_t column) const {
  return narrowed(line).find_first_not_of(' ', places_[column].begin) >= places_[column].end;
}

bool Alignment::hides_blank_cell(const Row& row) const {
  const auto may_be_one = [](std::string_view left, std::string_view right) {
    return right.data() - left.data() == std::ssize(left) + 1;
  };
  if (std::ranges::adjacent_find(row.fields, may_be_one) == row.fields.end() ||
      !is_padded(row.text))
    return false;
  const std::string narrow = narrowed(row.text);
  return std::ranges::any_of(places_, [&](const Place& place) {
    return narrow.find_first_not_of(' ', place.begin) >= place.end;
  });
}

bool Alignment::is_in_place(const Row& row, std::size_t column) const {
  if (column >= places_.size()) return false;
  const std::size_t at = characters_before(row, column);
  return at >= places_[column].begin && at < places_[column].end;
}

bool Alignment::is_elsewhere(const Row& row, std::size_t cell, std::size_t column) const {
  const std::size_t begin = characters_before(row, cell);
  const std::size_t end = begin + narrowed(row.fields[cell]).size();
  if (begin < places_[column].end && end > places_[column].begin) return false;
  return std::ranges::any_of(
      places_, [&](const Place& place) { return place.begin == begin || place.end == end; });
}

}  // namespace cohist::io
