#include "src/cli/sweep_values.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <optional>
#include <set>

#include "cohist/error.hpp"
#include "src/cli/values.hpp"
#include "src/experiment/generator.hpp"
#include "src/report/wording.hpp"
#include "support/limits.hpp"
#include "support/policy_choice.hpp"

namespace cohist::cli {
namespace {

using experiment::sweep::Setting;

constexpr std::size_t max_range_values = 10'000;

struct Bounds {
  std::uint64_t least;
  std::uint64_t most;
};

/// Set for whole numbers.
std::optional<Bounds> bounds_of(Setting setting) {
  switch (setting) {
    case Setting::threads:
    case Setting::load:
      return Bounds{0, support::max_threads};
    case Setting::blocks:
      return Bounds{0, support::max_blocks};
    case Setting::block_threads:
      return Bounds{1, support::max_block_threads};
    case Setting::chunk:
      return Bounds{1, support::max_chunk_bytes};
    case Setting::bins:
      return Bounds{1, max_bins};
    case Setting::size:
      return Bounds{1, std::uint64_t{1} << 50};
    default:
      return std::nullopt;
  }
}

std::string alpha_text(const Split& split) {
  if (split.kind() == Split::Kind::fixed) return fmt::format("{:.9g}", std::abs(split.alpha()));
  return split.kind() == Split::Kind::dynamic ? "dynamic" : "auto";
}

std::vector<std::string_view> names_of(Setting setting) {
  const auto copy = [](const auto& names) {
    return std::vector<std::string_view>(names.begin(), names.end());
  };
  if (setting == Setting::kernel) return copy(report::all_names(Kernel{}));
  if (setting == Setting::worklist) return copy(report::all_names(Worklist{}));
  if (setting == Setting::partition) return copy(report::all_names(Partition{}));
  if (setting == Setting::place) return copy(report::all_names(Memory{}));
  return copy(experiment::distribution_names);
}

std::string parse_value(Setting setting, std::string_view text) {
  const bool engine_may_choose = setting == Setting::worklist || setting == Setting::blocks ||
                                 setting == Setting::block_threads || setting == Setting::chunk;
  if (engine_may_choose && text == "default") return "";
  if (setting == Setting::alpha) return alpha_text(parse_alpha(text));
  if (const std::size_t at = text.find('@');
      setting == Setting::load && at != std::string_view::npos) {
    const Number start = parse_number("--load", text.substr(at + 1));
    if (std::isnan(start) || start <= 0 || start >= 1) {
      throw InvalidArgument(fmt::format(
          "--load {}: the part of the run after which it starts must lie between 0 and 1", text));
    }
    return fmt::format("{}@{}", parse_value(setting, text.substr(0, at)),
                       static_cast<double>(start));
  }
  if (const auto bounds = bounds_of(setting)) {
    return std::to_string(parse_size(flag_of(setting), text, bounds->least, bounds->most));
  }
  if (setting == Setting::policy) {
    const std::vector<std::string> names = policies();
    (void)report::index_of_name(flag_of(setting), text.substr(0, text.find(':')),
                                std::vector<std::string_view>(names.begin(), names.end()));
    (void)support::parse_policy(text);
  } else {
    (void)report::index_of_name(flag_of(setting), text, names_of(setting));
  }
  return std::string(text);
}

std::vector<std::string> parse_range(Setting setting, std::string_view text) {
  const std::string flag = flag_of(setting);
  const auto bounds = bounds_of(setting);
  const auto number = [&](std::string_view part) {
    return bounds ? static_cast<Number>(parse_size(flag, part, 0, bounds->most))
                  : parse_number(flag, part);
  };
  std::vector<std::string_view> parts = split_at(':', text);
  if (parts.size() == 2 && bounds) parts.emplace_back("1");
  const auto refusal = [&](std::string_view why) {
    return InvalidArgument(fmt::format("{} {}: {}", flag, text, why));
  };
  if (parts.size() != 3) throw refusal("a range is FROM:TO:STEP or FROM:TO:xFACTOR");
  const bool multiplies = parts[2].starts_with('x');
  const Number from = number(parts[0]);
  const Number to = number(parts[1]);
  const Number step = multiplies ? parse_number(flag, parts[2].substr(1)) : number(parts[2]);
  if (from > to || (multiplies ? step <= 1 || from <= 0 : step <= 0))
    throw refusal("a range must rise");
  if (!bounds && (from < 0 || to > 1)) throw refusal("a range of alphas lies within 0 to 1");

  std::vector<std::string> values;
  for (Number turn = 0;; ++turn) {
    const Number value =
        multiplies ? from * std::pow(step, turn) : from + (turn == 0 ? 0 : turn * step);
    if (value > to * (1 + 1e-14L)) return values;  // ten steps of 0.1 are a little over 1
    if (values.size() == max_range_values) throw refusal("a range may have 10,000 values at most");
    values.push_back(bounds ? parse_value(setting, std::to_string(std::llround(value)))
                            : alpha_text(Split::fixed(static_cast<double>(std::min(value, to)))));
  }
}

}  // namespace

std::string flag_of(Setting setting) {
  std::string flag = "--" + std::string(name_of(setting));
  std::ranges::replace(flag, '_', '-');
  return flag;
}

std::vector<std::string> parse_values(Setting setting, std::string_view text) {
  const bool has_ranges = setting == Setting::alpha || bounds_of(setting);
  std::vector<std::string> values;
  std::set<std::string> seen;
  for (const std::string_view part : split_at(',', text)) {
    const bool is_range = has_ranges && part.find(':') != std::string_view::npos;
    for (const std::string& value :
         is_range ? parse_range(setting, part) : std::vector{parse_value(setting, part)}) {
      if (seen.insert(value).second) values.push_back(value);
    }
  }
  return values;
}

}  // namespace cohist::cli
