#include "src/experiment/sweep/point.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <optional>
#include <set>

#include "cohist/error.hpp"
#include "src/report/wording.hpp"

namespace cohist::experiment::sweep {
namespace {

using enum Setting;

template <class Integer>
std::optional<Integer> number_of(const std::string& value) {
  if (value.empty()) return std::nullopt;
  return static_cast<Integer>(std::stoull(value));
}

Split split_of(const std::string& value) {
  if (is_static(value)) return Split::fixed(std::stod(value));
  return value == "auto" ? Split::automatic() : Split::dynamic();
}

/// Fills in a key with what suits one side alone best.
Point baseline(Point key, const Point& rival, const char* side_alpha) {
  key[alpha] = side_alpha;
  key[policy] = "adaptive";
  key[worklist] = "host";
  key[partition] = "input";
  key[threads] = rival[threads];
  if (key[kernel].empty()) key[kernel] = "tuned";
  return key;
}

}  // namespace

std::vector<Point> points_of(const Grid& grid) {
  std::vector<Point> points(1);
  for (const Setting setting : all_settings) {
    if (points.size() * grid[setting].size() > max_points) {
      throw InvalidArgument(
          fmt::format("a sweep may have {} combinations at most", report::grouped(max_points)));
    }
    std::vector<Point> longer;
    for (const std::string& value : grid[setting]) {
      for (const Point& point : points) longer.emplace_back(point)[setting] = value;
    }
    points = std::move(longer);
  }
  return points;
}

std::vector<Setting> swept_settings(const Grid& grid) {
  std::vector<Setting> swept(all_settings.begin(), all_settings.end());
  std::erase_if(swept, [&](Setting setting) { return grid[setting].size() < 2; });
  return swept;
}

Point workload_of(const Point& point, std::initializer_list<Setting> also) {
  Point part;
  for (const Setting setting : {bins, size, distribution, place, load})
    part[setting] = point[setting];
  for (const Setting setting : also) part[setting] = point[setting];
  return part;
}

std::vector<Point> missing_baselines(const std::vector<Point>& points) {
  std::set<Point> cpu_only;
  std::set<Point> gpu_only;
  for (const Point& point : points) {
    if (point[alpha] == "1") cpu_only.insert(cpu_only_key(point));
    if (point[alpha] == "0") gpu_only.insert(gpu_only_key(point));
  }
  std::vector<Point> missing;
  for (const Point& point : points) {
    if (point[alpha] == "0" || point[alpha] == "1" || point[place] == "device" ||
        point[threads] == "0" || point[blocks] == "0") {
      continue;
    }
    if (cpu_only.insert(cpu_only_key(point)).second) {
      missing.push_back(baseline(cpu_only_key(point), point, "1"));
    }
    if (gpu_only.insert(gpu_only_key(point)).second) {
      missing.push_back(baseline(gpu_only_key(point), point, "0"));
    }
  }
  return missing;
}

Options options_of(const Point& point) {
  Options options{.split = split_of(point[alpha]),
                  .threads = number_of<unsigned>(point[threads]),
                  .blocks = number_of<unsigned>(point[blocks]),
                  .block_threads = number_of<unsigned>(point[block_threads]),
                  .chunk_bytes = number_of<std::uint64_t>(point[chunk]),
                  .partition = report::parse_name<Partition>("partition", point[partition])};
  // Naming even the usual method would narrow what an automatic split may choose.
  if (point[policy] != "adaptive") options.policy = point[policy];
  if (point[kernel] != "tuned")
    options.kernel = report::parse_name<Kernel>("kernel", point[kernel]);
  if (!point[worklist].empty()) {
    options.worklist = report::parse_name<Worklist>("worklist", point[worklist]);
  }
  return options;
}

std::string value_text(Setting setting, const std::string& value) {
  if (value.empty()) return "default";
  return setting == chunk || setting == size ? report::size_text(std::stoull(value)) : value;
}

std::string describe(const Point& point, const std::vector<Setting>& settings) {
  std::vector<std::string> parts;
  parts.reserve(settings.size());
  for (const Setting setting : settings) {
    parts.push_back(fmt::format("{} {}", name_of(setting), value_text(setting, point[setting])));
  }
  return fmt::format("{}", fmt::join(parts, ", "));
}

}  // namespace cohist::experiment::sweep
