// One combination of settings. Values are kept as the text that runs.csv holds, so that listing,
// saving, resuming and plotting need to know nothing about any one setting.
#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "cohist/options.hpp"

namespace cohist::experiment::sweep {

enum class Setting : std::uint8_t {
  alpha,
  policy,
  kernel,
  worklist,
  partition,
  threads,
  blocks,
  block_threads,
  chunk,
  bins,
  size,
  distribution,
  place,
  load,
};

inline constexpr std::array<std::string_view, 14> setting_names{
    "alpha",         "policy", "kernel", "worklist", "partition",    "threads", "blocks",
    "block_threads", "chunk",  "bins",   "size",     "distribution", "place",   "load"};

inline constexpr auto all_settings = [] {
  std::array<Setting, setting_names.size()> all{};
  for (std::size_t index = 0; index < all.size(); ++index) all[index] = static_cast<Setting>(index);
  return all;
}();

[[nodiscard]] inline std::string_view name_of(Setting setting) {
  return setting_names[static_cast<std::size_t>(setting)];
}

template <class Value>
struct BySetting {
  std::array<Value, setting_names.size()> values{};

  Value& operator[](Setting setting) { return values[static_cast<std::size_t>(setting)]; }
  const Value& operator[](Setting setting) const {
    return values[static_cast<std::size_t>(setting)];
  }
  auto operator<=>(const BySetting&) const = default;
};

/// An empty value leaves the choice to the engine.
using Point = BySetting<std::string>;

/// The values to try.
using Grid = BySetting<std::vector<std::string>>;

inline constexpr std::size_t max_points = 100'000;

/// Every combination, with alpha changing fastest. Throws InvalidArgument for too many.
[[nodiscard]] std::vector<Point> points_of(const Grid& grid);

/// The settings that have several values.
[[nodiscard]] std::vector<Setting> swept_settings(const Grid& grid);

/// What is counted and on how busy a machine, with the settings `also`. The rest is emptied.
[[nodiscard]] Point workload_of(const Point& point, std::initializer_list<Setting> also = {});

/// What a run of one side alone must share with a point, to be its baseline.
[[nodiscard]] inline Point cpu_only_key(const Point& point) {
  return workload_of(point, {Setting::threads});
}
[[nodiscard]] inline Point gpu_only_key(const Point& point) {
  return workload_of(point, {Setting::kernel, Setting::blocks, Setting::block_threads});
}

/// The CPU-only and GPU-only points that those of both sides lack, to be judged against.
[[nodiscard]] std::vector<Point> missing_baselines(const std::vector<Point>& points);

[[nodiscard]] inline bool is_static(std::string_view alpha) {
  return alpha != "dynamic" && alpha != "auto";
}

[[nodiscard]] Options options_of(const Point& point);

/// "64 KiB", "default"
[[nodiscard]] std::string value_text(Setting setting, const std::string& value);

/// "alpha 0.3, threads 4"
[[nodiscard]] std::string describe(const Point& point, const std::vector<Setting>& settings);

}  // namespace cohist::experiment::sweep
