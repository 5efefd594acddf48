#include "src/experiment/bench/bench.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "src/experiment/bench/suites.hpp"

namespace cohist::experiment::bench {
namespace {

/// The named ones, in their usual order, or all if no name is given.
template <class Named>
std::vector<Named> pick(std::vector<Named> all, const std::vector<std::string>& names,
                        std::string_view flag) {
  std::vector<std::string> known(all.size());
  std::ranges::transform(all, known.begin(), &Named::name);
  for (const std::string& name : names) {
    if (std::ranges::count(known, name) == 0) {
      throw InvalidArgument(
          fmt::format("{} '{}' is not one of {}", flag, name, fmt::join(known, ", ")));
    }
  }
  std::erase_if(all, [&](const Named& one) {
    return !names.empty() && std::ranges::count(names, one.name) == 0;
  });
  return all;
}

std::vector<Distribution> pick_distributions(const std::vector<std::string>& names) {
  using enum Distribution;
  if (names.empty()) return {uniform, constant, image, spike};
  std::vector<Distribution> picked(names.size());
  std::ranges::transform(names, picked.begin(), parse_distribution);
  std::ranges::sort(picked);  // uniform first, since others are compared with it
  return picked;
}

/// What is named is run, and the suite chooses the rest.
bool is_wanted(const Suite& suite, const Case& which, Distribution data, const Settings& settings) {
  const bool quick = settings.quick && settings.cases.empty();
  const auto usual = [&](Distribution any) { return suite.usually_runs(which, any, quick); };
  return settings.distributions.empty() ? usual(data)
                                        : std::ranges::any_of(pick_distributions({}), usual);
}

}  // namespace

Results run(const Settings& settings, const std::function<void(const Row&)>& on_row,
            const std::function<void(const Results&)>& on_progress) {
  const std::vector<Suite> suites = pick(all_suites(), settings.suites, "--suite");
  const std::vector<Case> cases = pick(all_cases(), settings.cases, "--case");
  const std::vector<Distribution> distributions = pick_distributions(settings.distributions);
  Harness harness(settings.repetitions.value_or(settings.quick ? 3 : 6), on_row);
  for (const Suite& suite : suites) {
    if (suite.needs_gpu && !harness.has_gpu() && !settings.suites.empty()) {
      throw DeviceError("the suite '" + suite.name + "' needs a GPU");
    }
  }
  for (const Case& which : cases) {
    for (const Distribution data : distributions) {
      std::optional<Workload> workload;
      for (const Suite& suite : suites) {
        if (!is_wanted(suite, which, data, settings) || (suite.needs_gpu && !harness.has_gpu()))
          continue;
        if (!workload) workload.emplace(which, data);
        suite.run(harness, *workload, settings.bytes.value_or(suite.bytes));
        on_progress(harness.results);
      }
    }
  }
  return std::move(harness.results);
}

}  // namespace cohist::experiment::bench
