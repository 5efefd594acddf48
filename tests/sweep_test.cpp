// What a sweep concludes from invented timings, as a machine with a GPU might give them.
#include <gmock/gmock.h>

#include <cmath>
#include <fstream>
#include <numeric>

#include "src/experiment/sweep/energy.hpp"
#include "src/experiment/sweep/formats.hpp"
#include "src/experiment/sweep/plots.hpp"
#include "support/waiting.hpp"

namespace cohist::experiment::sweep {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::EndsWith;
using testing::Field;
using testing::HasSubstr;
using enum Setting;

Grid grid_of(const std::vector<std::string>& alphas) {
  Grid grid;
  grid.values = {{alphas,
                  {"adaptive"},
                  {"tuned"},
                  {""},
                  {"input"},
                  {"4"},
                  {""},
                  {""},
                  {""},
                  {"256"},
                  {"1000000000"},
                  {"uniform"},
                  {"pinned"},
                  {"0"}}};
  return grid;
}

/// The CPU counts 10 GB/s and the GPU 30. A dynamic run takes `dynamic_seconds`.
SweepResults results_of(const Grid& grid, double dynamic_seconds) {
  std::vector<Point> points = points_of(grid);
  std::ranges::copy(missing_baselines(points), std::back_inserter(points));
  std::vector<sweep::Run> runs;
  for (const Point& point : points) {
    const double share = is_static(point[alpha]) ? std::stod(point[alpha]) : 0.26;
    const double seconds =
        is_static(point[alpha]) ? std::max(share / 10, (1 - share) / 30) : dynamic_seconds;
    const char* const alone = share == 1 ? "cpu" : "gpu";
    const bool both = share > 0 && share < 1;
    for (const double noise : {0.99, 1.0, 1.01}) {
      runs.push_back({point, 1, seconds * noise, share, both ? "both" : alone, "shared",
                      both ? std::optional(noise / 50) : std::nullopt, 100 * seconds});
    }
  }
  return {"cohist sweep", "a machine", "a<b>&.npy", grid, summarise(points, runs), {}, {}};
}

TEST(Sweep, TheIntervalOfAMedianComesFromTheBinomialDistribution) {
  const auto of_first = [](std::size_t count) {
    std::vector<double> values(count);
    std::iota(values.rbegin(), values.rend(), 1);
    const Estimate estimate = estimate_median(values);
    return std::tuple(estimate.low, estimate.median, estimate.high,
                      std::round(estimate.confidence * 1e4));
  };
  EXPECT_EQ(of_first(1), std::tuple(1, 1, 1, 0));
  EXPECT_EQ(of_first(5), std::tuple(1, 3, 5, 9375));
  EXPECT_EQ(of_first(9), std::tuple(2, 5, 8, 9609));
  EXPECT_EQ(of_first(100), std::tuple(40, 50.5, 61, 9648));
}

TEST(Sweep, BaselinesAreAddedOncePerSettingThatTheirSideFeels) {
  Grid grid = grid_of({"dynamic"});
  grid[threads] = {"2", "4"};
  grid[chunk] = {"1024", "4096"};
  std::vector<std::string> added;
  for (const Point& point : missing_baselines(points_of(grid)))
    added.push_back(describe(point, {alpha, threads, chunk}));
  EXPECT_THAT(added,
              ElementsAre("alpha 1, threads 2, chunk default", "alpha 0, threads 2, chunk default",
                          "alpha 1, threads 4, chunk default"));
  EXPECT_THAT(missing_baselines(points_of(grid_of({"0", "1", "dynamic"}))), testing::IsEmpty());
}

TEST(Sweep, EfficiencyAndGapAreAgainstTheSidesAndTheBestStaticAlpha) {
  const Outcome dynamic =
      results_of(grid_of({"dynamic", "0.25", "0.5"}), 1 / 36.0).outcomes.front();
  EXPECT_NEAR(dynamic.efficiency().value_or(0), 0.9, 1e-9);
  EXPECT_NEAR(dynamic.gap_to_best_static().value_or(0), 0.1, 1e-9);
  EXPECT_EQ(dynamic.best_static_alpha, "0.25");
}

TEST(Sweep, TheLastLineNamesTheWinnerAndWhetherCollaborationPaid) {
  EXPECT_THAT(
      sweep_text(results_of(grid_of({"dynamic"}), 1 / 36.0)),
      EndsWith("Winner: alpha dynamic, at 36 GB/s. Collaboration won: 1.20x the GPU alone.\n"));
  EXPECT_THAT(sweep_text(results_of(grid_of({"dynamic"}), 1 / 15.0)),
              EndsWith("Winner: alpha 0, at 30 GB/s. Collaboration lost: 0.50x the GPU alone.\n"));
}

TEST(Sweep, ATieIsNamedAndHasNoWinner) {
  EXPECT_THAT(
      sweep_text(results_of(grid_of({"dynamic", "0.25", "0.5"}), 1 / 39.6)),
      HasSubstr(
          "Winner: none. Tied within the noise, at 39.6 to 40 GB/s: alpha 0.25; alpha dynamic. "));
  Grid grid = grid_of({"dynamic"});
  grid[threads] = {"1", "2", "3", "4", "5", "6", "7"};
  EXPECT_THAT(sweep_text(results_of(grid, 1 / 36.0)), HasSubstr("; and 2 more."));
}

TEST(Sweep, ImbalanceAndEnergyAreMediansOrBlank) {
  const SweepResults results = results_of(grid_of({"dynamic", "1"}), 1 / 25.0);
  EXPECT_THAT(summary_csv(results), AllOf(HasSubstr(",imbalance,gpu_joules,cpu_joules\n"),
                                          HasSubstr(",0.02,4,\n"), HasSubstr(",,10,\n")));
  EXPECT_THAT(sweep_text(results), HasSubstr("imbalance   GPU J\n"));
}

TEST(Energy, ACoarseCounterIsReadAsItMoves) {
  // Each reading is a 20th of a tick, so a reading between ticks would not be a whole one apart.
  std::vector<double> readings;
  const EnergyCounter gpu = [&] {
    return readings.emplace_back(std::floor(static_cast<double>(readings.size()) / 20));
  };
  const support::Stopwatch clock;
  const Watts watts = watch_power(gpu, {}, 0.05);
  EXPECT_EQ(readings.size(), 41);
  EXPECT_GE(watts.gpu, 1 / clock.seconds());
  EXPECT_LE(watts.gpu, 1 / 0.05);
  EXPECT_EQ(watts.cpu, std::nullopt);
  EXPECT_FALSE(gpu_energy(std::vector{9999}));
}

TEST(Energy, RaplAddsUpThePackagesAcrossAWrap) {
  const std::filesystem::path root = testing::TempDir() + "powercap" + std::to_string(getpid());
  EXPECT_FALSE(cpu_energy(root));
  const auto set = [&](const char* zone, const char* name, int microjoules) {
    std::filesystem::create_directories(root / zone);
    std::ofstream(root / zone / "name") << name << '\n';
    std::ofstream(root / zone / "energy_uj") << microjoules << '\n';
    std::ofstream(root / zone / "max_energy_range_uj") << 9'000'000 << '\n';
  };
  const auto set_all = [&](int first, int second) {
    set("intel-rapl:0", "package-0", first);
    set("intel-rapl:0:0", "core", first);
    set("intel-rapl-mmio:0", "package-0", first);
    set("intel-rapl:1", "package-1", second);
  };
  set_all(1'000'000, 8'000'000);
  const EnergyCounter joules = cpu_energy(root);
  set_all(3'000'000, 500'000);
  EXPECT_EQ(joules(), 3.5);
  std::filesystem::remove(root / "intel-rapl:1" / "energy_uj");
  EXPECT_FALSE(cpu_energy(root));
  std::filesystem::remove_all(root);
}

TEST(Sweep, EachSweptSettingGetsAPlotInWhichNamesStayText) {
  Grid grid = grid_of({"0", "0.25", "0.5", "1", "dynamic"});
  grid[kernel] = {"block", "tuned"};
  grid[chunk] = {"1024", "32768", "1048576"};
  const std::vector<Picture> pictures = plot_sweep(results_of(grid, 1 / 36.0));
  const auto picture = [](const char* name, const char* label) {
    return AllOf(Field(&Picture::name, name),
                 Field(&Picture::svg, AllOf(HasSubstr(label), HasSubstr("a&#60;b&#62;&#38;.npy"))));
  };
  EXPECT_THAT(pictures,
              ElementsAre(picture("alpha", "ideal, kernel block"),
                          picture("kernel", "best static alpha"), picture("chunk", "32 KiB")));
}

}  // namespace
}  // namespace cohist::experiment::sweep
