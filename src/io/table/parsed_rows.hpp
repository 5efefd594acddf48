#pragma once

#include <cstdint>
#include <set>
#include <string_view>
#include <vector>

#include "src/io/source.hpp"
#include "src/io/table/layout.hpp"

namespace cohist::io {

/// The numbers in the chosen columns of some rows. Errors name the line.
class ParsedRows {
 public:
  ParsedRows(const TableLayout& layout, const ReadOptions& options);

  void add(const Row& row);
  void hand_to(Sink& sink) const;

  [[nodiscard]] bool has_values() const { return whole_ > 0; }

  /// Notes on rows that could have been read in another way.
  [[nodiscard]] const std::set<std::string_view>& doubts() const { return doubts_; }

 private:
  /// Integers, for as long as all are written as such.
  struct Weights {
    std::vector<double> reals;
    std::vector<std::int64_t> integers;
  };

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
  std::vector<std::vector<std::uint64_t>> columns_;
  std::size_t whole_ = 0;    // rows with all their values
  std::size_t missing_ = 0;  // rows without one
  std::size_t weightless_ = 0;
  Weights weights_;
  Weights missing_weights_;
};

}  // namespace cohist::io
