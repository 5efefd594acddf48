#pragma once

#include <string>
#include <tuple>
#include <vector>

#include "src/io/table/rows.hpp"

namespace cohist::test {

/// Whether scan_rows() gives what for_each_row() does, for the first and the last of so many
/// columns, and when it is stopped and goes on.
inline bool scanners_agree(std::string_view text, const io::Dialect& dialect, std::size_t width) {
  using Seen = std::tuple<std::string_view, std::uint64_t, std::uint64_t, bool, std::size_t,
                          std::string_view, std::string_view>;
  const auto keep_in = [](std::vector<Seen>& rows) {
    return [&rows](const io::Row& row) {
      rows.emplace_back(row.text, row.line, row.last_line, row.is_comment, row.fields.size(),
                        row.fields.front(), row.fields.back());
    };
  };
  std::vector<Seen> plain;
  std::vector<Seen> quick;
  const std::uint64_t unclosed = io::for_each_row(text, dialect, 1, keep_in(plain));
  io::Scanned done{0, 1};
  for (; !text.empty() && !done.is_unclosed; text.remove_prefix(done.bytes))
    done = io::scan_rows(text, 1000, dialect, done.line, {width, {width - 1, 0}}, keep_in(quick));
  return quick == plain && unclosed == (done.is_unclosed ? done.line : 0);
}

}  // namespace cohist::test
