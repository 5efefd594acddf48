#include "src/experiment/sweep/runs_file.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/file.h>
#include <unistd.h>

#include <cmath>
#include <fstream>
#include <optional>
#include <sstream>
#include <utility>

#include "src/core/read_whole.hpp"
#include "src/io/file_error.hpp"
#include "src/io/output.hpp"

namespace cohist::experiment::sweep {
namespace {

// Format 1 lacks these.
constexpr std::string_view later_columns = ",imbalance,gpu_joules,cpu_joules";
constexpr std::size_t columns = setting_names.size() + 9;

std::string format_1_header() {
  return fmt::format("{},repetition,seconds,gb_per_s,cpu_share,sides,worklist_used",
                     fmt::join(setting_names, ","));
}

std::string header() {
  return format_1_header().append(later_columns);
}

std::string row_of(const Run& run) {
  return fmt::format("{},{},{:.9f},{:.6g},{:.6g},{},{},{},{},{}\n", csv_fields(run.point),
                     run.repetition, run.seconds,
                     std::stod(run.point[Setting::size]) / run.seconds / 1e9, run.cpu_share,
                     run.sides, run.worklist_used, number_or_blank(run.imbalance),
                     number_or_blank(run.gpu_joules), number_or_blank(run.cpu_joules));
}

bool read_number_or_blank(const std::string& field, std::optional<double>& value) {
  return field.empty() || (core::read_whole(field, value.emplace()) && std::isfinite(*value));
}

std::optional<Run> parse_row(const std::string& line) {
  std::vector<std::string> fields;
  std::istringstream stream(line + ",");
  for (std::string field; std::getline(stream, field, ',');) fields.push_back(field);
  if (fields.size() != columns) return std::nullopt;
  Run run;
  const auto results = fields.begin() + setting_names.size();
  std::copy(fields.begin(), results, run.point.values.begin());
  run.sides = results[4];
  run.worklist_used = results[5];
  double bytes = 0;
  const bool numbers = core::read_whole(run.point[Setting::size], bytes) &&
                       core::read_whole(results[0], run.repetition) &&
                       core::read_whole(results[1], run.seconds) &&
                       core::read_whole(results[3], run.cpu_share) &&
                       read_number_or_blank(results[6], run.imbalance) &&
                       read_number_or_blank(results[7], run.gpu_joules) &&
                       read_number_or_blank(results[8], run.cpu_joules);
  if (!numbers || !std::isnormal(run.seconds) || run.seconds < 0) return std::nullopt;
  return run;
}

}  // namespace

std::string csv_fields(const Point& point) {
  return fmt::format("{}", fmt::join(point.values, ","));
}

std::string number_or_blank(std::optional<double> value) {
  return value ? fmt::format("{:.6g}", *value) : "";
}

RunsFile::RunsFile(std::string path) : path_(std::move(path)), stream_(nullptr, std::fclose) {
  open_and_lock();
  std::ifstream file(path_, std::ios::binary);
  if (!file) throw io::FileError(path_);
  std::size_t number = 1;
  for (std::string line; std::getline(file, line) && !file.eof(); ++number) {
    whole_bytes_ += line.size() + 1;
    if (line.ends_with('\r')) line.pop_back();
    // A spreadsheet may put a mark before the header.
    if (number == 1) is_format_1_ = line.ends_with(format_1_header());
    if (number == 1 && !is_format_1_ && !line.ends_with(header())) {
      throw io::FileError(
          path_,
          "line 1 is not the header that cohist sweep writes, with commas between the names");
    }
    if (number == 1 || line.find_first_not_of(',') == std::string::npos) continue;
    const std::optional<Run> run = parse_row(is_format_1_ ? line + ",,," : line);
    if (!run)
      throw io::FileError(path_,
                          fmt::format("line {} is not a run as cohist sweep writes it", number));
    runs_.push_back(*run);
  }
}

void RunsFile::open_and_lock() {
  stream_.reset(std::fopen(path_.c_str(), "ae"));
  if (!stream_) throw io::FileError(path_);
  if (flock(fileno(stream_.get()), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    throw io::FileError(path_, "another sweep is writing it");
  }
}

void RunsFile::rewrite_in_latest_format() {
  std::string text = header() + "\n";
  for (const Run& run : runs_) text += row_of(run);
  io::save(path_, text);
  open_and_lock();
  whole_bytes_ = text.size();
  is_format_1_ = false;
}

void RunsFile::append(const Run& run) {
  if (is_format_1_) rewrite_in_latest_format();
  const std::string text = (whole_bytes_ == 0 ? header() + "\n" : "") + row_of(run);
  if (ftruncate(fileno(stream_.get()), static_cast<off_t>(whole_bytes_)) != 0 ||
      std::fputs(text.c_str(), stream_.get()) < 0 || std::fflush(stream_.get()) != 0) {
    throw io::FileError(path_);
  }
  whole_bytes_ += text.size();
  runs_.push_back(run);
}

}  // namespace cohist::experiment::sweep
