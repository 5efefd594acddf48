#include "src/experiment/sweep/runs_file.hpp"

#include <fmt/format.h>
#include <sys/file.h>
#include <unistd.h>

#include <cmath>
#include <fstream>
#include <optional>
#include <sstream>
#include <utility>

#include "src/core/read_whole.hpp"
#include "src/io/file_error.hpp"

namespace cohist::experiment::sweep {
namespace {

constexpr std::size_t columns = setting_names.size() + 6;

std::string header() {
  return fmt::format("{},repetition,seconds,gb_per_s,cpu_share,sides,worklist_used",
                     fmt::join(setting_names, ","));
}

std::optional<Run> parse_row(const std::string& line) {
  std::vector<std::string> fields;
  std::istringstream stream(line);
  for (std::string field; std::getline(stream, field, ',');) fields.push_back(field);
  if (fields.size() != columns) return std::nullopt;
  Run run;
  const auto results = fields.begin() + setting_names.size();
  std::copy(fields.begin(), results, run.point.values.begin());
  run.sides = results[4];
  run.worklist_used = results[5];
  const bool numbers = core::read_whole(results[0], run.repetition) &&
                       core::read_whole(results[1], run.seconds) &&
                       core::read_whole(results[3], run.cpu_share);
  if (!numbers || !std::isnormal(run.seconds) || run.seconds < 0) return std::nullopt;
  return run;
}

}  // namespace

std::string csv_fields(const Point& point) {
  return fmt::format("{}", fmt::join(point.values, ","));
}

RunsFile::RunsFile(std::string path)
    : path_(std::move(path)), stream_(std::fopen(path_.c_str(), "ae"), std::fclose) {
  if (!stream_) throw io::FileError(path_);
  if (flock(fileno(stream_.get()), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    throw io::FileError(path_, "another sweep is writing it");
  }
  std::ifstream file(path_, std::ios::binary);
  if (!file) throw io::FileError(path_);
  std::size_t number = 1;
  for (std::string line; std::getline(file, line) && !file.eof(); ++number) {
    whole_bytes_ += line.size() + 1;
    if (line.ends_with('\r')) line.pop_back();
    if (number == 1 && !line.ends_with(header())) {  // a spreadsheet may put a mark before it
      throw io::FileError(
          path_,
          "line 1 is not the header that cohist sweep writes, with commas between the names");
    }
    if (number == 1 || line.find_first_not_of(',') == std::string::npos) continue;
    const std::optional<Run> run = parse_row(line);
    if (!run)
      throw io::FileError(path_,
                          fmt::format("line {} is not a run as cohist sweep writes it", number));
    runs_.push_back(*run);
  }
}

void RunsFile::append(const Run& run) {
  const std::string text =
      (whole_bytes_ == 0 ? header() + "\n" : "") +
      fmt::format("{},{},{:.9f},{:.6g},{:.6g},{},{}\n", csv_fields(run.point), run.repetition,
                  run.seconds, std::stod(run.point[Setting::size]) / run.seconds / 1e9,
                  run.cpu_share, run.sides, run.worklist_used);
  if (ftruncate(fileno(stream_.get()), static_cast<off_t>(whole_bytes_)) != 0 ||
      std::fputs(text.c_str(), stream_.get()) < 0 || std::fflush(stream_.get()) != 0) {
    throw io::FileError(path_);
  }
  whole_bytes_ += text.size();
  runs_.push_back(run);
}

}  // namespace cohist::experiment::sweep
