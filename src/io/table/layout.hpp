// How a table is laid out, as far as its first rows show.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "src/io/read_options.hpp"
#include "src/io/table/alignment.hpp"
#include "src/io/table/cell.hpp"
#include "src/io/table/rows.hpp"

namespace cohist::io {

struct TableColumn {
  std::size_t index = 0;
  std::string name;
  Notation notation;
  SampleType type = SampleType::f64;
  bool has_percent_signs = false;
};

struct TableLayout {
  Dialect dialect;
  std::uint64_t lines_above = 0;  ///< any title, header and units
  std::size_t columns = 0;
  bool is_open_ended = false;       ///< the last column is text that may hold the separator
  std::vector<TableColumn> chosen;  ///< one for each axis or channel
  std::optional<TableColumn> weights;
  std::set<std::string> notes;
  Alignment alignment;
  std::optional<std::size_t> last_numeric{};  ///< column
  std::size_t rows_of_units = 0;
  std::vector<TableColumn> keys{};  ///< of the groups

  /// The column whose numbers tell data from notes and totals, unless the table has none.
  std::optional<TableColumn> lead{};
};

/// `text` is the start of the table, or with `is_all` the whole. Throws an Error that lists the
/// columns, unless some are named or only one holds numbers beside the weights. It also throws
/// if two layouts fit and give different numbers.
[[nodiscard]] TableLayout find_layout(std::string_view text, bool is_all,
                                      const ReadOptions& options);

}  // namespace cohist::io
