#pragma once

#include <cstdio>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "src/experiment/sweep/point.hpp"

namespace cohist::experiment::sweep {

/// One timed repetition.
struct Run {
  Point point;
  unsigned repetition = 0;  ///< from 1
  double seconds = 0;
  double cpu_share = 0;
  std::string sides;  ///< "cpu", "gpu" or "both"
  std::string worklist_used;
  std::optional<double> imbalance{};  ///< where both sides worked
  std::optional<double> gpu_joules{};
  std::optional<double> cpu_joules{};
};

[[nodiscard]] std::string number_or_blank(std::optional<double> value);

/// The point's values, with commas between them. None needs quoting.
[[nodiscard]] std::string csv_fields(const Point& point);

/// runs.csv, which grows by a row as each repetition ends. One process at a time may have it.
class RunsFile {
 public:
  /// Reads the rows that are there. Throws FileError, and then has changed nothing.
  explicit RunsFile(std::string path);

  [[nodiscard]] const std::vector<Run>& runs() const { return runs_; }
  void append(const Run& run);

 private:
  void open_and_lock();
  void rewrite_in_latest_format();

  std::string path_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> stream_;
  std::vector<Run> runs_;
  bool is_format_1_ = false;
  std::size_t whole_bytes_ = 0;  // a crash may have left half a row after these
};

}  // namespace cohist::experiment::sweep
