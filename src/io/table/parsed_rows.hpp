#pragma once

#include <cstdint>
#include <set>
#include <string_view>
#include <vector>

#include "src/io/source.hpp"
#include "src/io/table/layout.hpp"

namespace cohist::io {

/// The numbers in the chosen columns of some rows, and their keys. Errors name the line.
class ParsedRows {
 public:
  ParsedRows(const TableLayout& layout, const ReadOptions& options);

  /// What add() looks at.
  [[nodiscard]] WantedCells wanted_cells() const;

  void add(const Row& row);

  /// Only now do new keys get their numbers, since the rows may yet be thrown away.
  void hand_to(Sink& sink);

  [[nodiscard]] bool has_values() const;

  /// Notes on rows that could have been read in another way.
  [[nodiscard]] const std::set<std::string_view>& doubts() const { return doubts_; }

 private:
  /// Integers, for as long as all are written as such.
  struct Weights {
    std::vector<double> reals;
    std::vector<std::int64_t> integers;
  };

  struct Rows {
    std::size_t count = 0;
    Weights weights;
    std::vector<std::uint32_t> groups;  // at first, the numbers of the rows
  };

  /// Some of the chosen columns, and the rows that have all their values, lack one, or lack a
  /// weight.
  struct Channel {
    std::size_t first_column;
    std::vector<std::vector<std::uint64_t>> columns;
    Rows whole{};
    Rows missing{};
    Rows weightless{};
  };

  void add_to(Channel& channel, const Row& row);
  void add_key(const Row& row);
  void check_hash(const Row& row) const;
  void check_quoted_lines(const Row& row) const;
  void check_places(const Row& row);
  [[nodiscard]] bool is_valid(std::string_view line) const;
  void check_width(const Row& row);
  [[nodiscard]] static Cell cell_in(const Row& row, const TableColumn& column,
                                    const MissingWords& missing);
  [[nodiscard]] std::uint64_t bits_of(const Cell& cell, const Row& row,
                                      const TableColumn& column) const;
  void add_weight(const Cell& cell, const Row& row, Weights& weights) const;
  [[nodiscard]] std::optional<Strand> strand_of(const Weights& weights) const;

  const TableLayout& layout_;
  std::vector<MissingWords> missing_words_;  // for each column, and then the weights
  bool as_doubles_;  // long integers may be rounded, and weights are never integers
  bool is_quote_given_;
  std::set<std::string_view> doubts_;
  std::size_t cells_needed_ = 0;
  std::vector<Channel> channels_;
  GroupKeys* groups_;
  std::string keys_;  // one after another
  std::vector<std::uint32_t> key_ends_;
};

}  // namespace cohist::io
