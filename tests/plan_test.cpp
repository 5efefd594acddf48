// Decisions, on invented machines.
#include "src/engine/plan/plan.hpp"

#include <gmock/gmock.h>

#include "cohist/error.hpp"
#include "src/engine/plan/autotuner.hpp"
#include "src/engine/plan/settings.hpp"
#include "src/engine/run/serving_switch.hpp"

namespace cohist::engine {
namespace {

using testing::Contains;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Lt;

/// A job on a machine with 16 cores and a GPU that is running.
struct Server {
  explicit Server(Memory memory, std::uint64_t bytes = std::uint64_t{2} << 30)
      : input({.count = bytes}) {
    input.location.memory = memory;
  }

  [[nodiscard]] Plan plan(const Options& options, Strategy strategy) const {
    return make_plan({input, Settings(options, input), totals, processors}, strategy);
  }
  [[nodiscard]] std::vector<Strategy> strategies(const Options& options = {}) const {
    return promising_strategies({input, Settings(options, input), totals, processors});
  }

  Input input;
  TotalsShape totals{256};
  Processors processors{.cores = 16, .gpu = GpuState::ready, .concurrent_managed_access = true};
};

Plan dynamic_plan(const Server& server, std::optional<Worklist> worklist = {}) {
  return server.plan({.split = Split::dynamic(), .worklist = worklist}, Strategy::as_asked);
}

void check_options(const Options& options, Memory memory) {
  Input input({.type = SampleType::u32});
  input.location.memory = memory;
  const Settings settings(options, input);
}

TEST(Plan, DynamicMeansTheSharedWorklist) {
  const Plan pinned = dynamic_plan(Server(Memory::pinned));
  EXPECT_EQ(pinned.worklist, Worklist::shared);
  EXPECT_EQ(pinned.cpu_workers, 16);
  EXPECT_FALSE(pinned.staged);
}

TEST(Plan, CountingThreadsServeBlocksUnlessTheirNumberIsGiven) {
  const Plan usual = dynamic_plan(Server(Memory::pageable));
  EXPECT_TRUE(usual.serves_blocks());
  EXPECT_EQ(std::pair(usual.cpu_workers, usual.feeders), std::pair(16U, 0U));
  const Plan four =
      Server(Memory::pageable).plan({.split = Split::dynamic(), .threads = 4}, Strategy::as_asked);
  EXPECT_EQ(std::pair(four.cpu_workers, four.feeders), std::pair(4U, 8U));
}

TEST(Plan, FeedersTakeCoresFromTheCounters) {
  const Plan plan = dynamic_plan(Server(Memory::pageable), Worklist::host);
  EXPECT_TRUE(plan.staged);
  EXPECT_GT(plan.feeders, 0);
  EXPECT_EQ(plan.cpu_workers + plan.feeders, 16);
}

TEST(Plan, AutoAlsoTriesThreadsThatOnlyFeed) {
  const Server server = Server(Memory::pageable);
  EXPECT_THAT(server.strategies(), Contains(Strategy::both_with_feeders));
  const Plan plan = server.plan({}, Strategy::both_with_feeders);
  EXPECT_EQ(plan.feeders, 8);
  EXPECT_EQ(plan.cpu_workers, 8);
}

TEST(Plan, TheHostWorklistServesWhereTheSharedOneCannot) {
  Server jetson = Server(Memory::pinned);
  jetson.processors.concurrent_managed_access = false;
  Server many_bins = Server(Memory::pinned);
  many_bins.totals = {1 << 21};
  for (const Server& server : {jetson, many_bins}) {
    EXPECT_EQ(dynamic_plan(server).worklist, Worklist::host);
    EXPECT_THAT(dynamic_plan(server).note, HasSubstr("host worklist"));
    EXPECT_THROW((void)dynamic_plan(server, Worklist::shared), DeviceError);
    EXPECT_THAT(server.strategies(), Each(Lt(Strategy::both_shared)));
  }
}

TEST(Plan, AMillionBinsAreSharedOnlyOnRequest) {
  Server server = Server(Memory::pinned);
  server.totals = {1 << 20};
  EXPECT_THAT(dynamic_plan(server).note, HasSubstr("host worklist"));
  EXPECT_EQ(dynamic_plan(server, Worklist::shared).worklist, Worklist::shared);
}

TEST(Plan, AutomaticStrategiesFollowSizeAndPlace) {
  EXPECT_THAT(Server(Memory::pinned, 1000).strategies(), ElementsAre(Strategy::few));
  EXPECT_THAT(Server(Memory::pageable, 20'000).strategies(), Each(Lt(Strategy::gpu)));
  EXPECT_THAT(Server(Memory::device, 1000).strategies(), ElementsAre(Strategy::gpu));
  EXPECT_THAT(Server(Memory::pageable).strategies(), Contains(Strategy::both_host));
  EXPECT_EQ(Server(Memory::pinned).strategies().front(), Strategy::both_shared);
  EXPECT_EQ(Server(Memory::pinned, 64 << 20).strategies().front(), Strategy::both_shared);
}

TEST(Plan, ExplicitChoicesAreKept) {
  const Options options{.threads = 5, .chunk_bytes = 77};
  for (const std::uint64_t bytes : {10U, 1U << 20, 1U << 30}) {
    const Server server = Server(Memory::pinned, bytes);
    for (const Strategy strategy : server.strategies(options)) {
      EXPECT_EQ(server.plan(options, strategy).cpu_workers, 5);
      EXPECT_EQ(server.plan(options, strategy).chunk_samples, 77);
    }
  }
}

TEST(Plan, SaysSoWhenThreadsCannotReadTheInput) {
  EXPECT_EQ(Server(Memory::device).plan({}, Strategy::gpu).note, "");
  EXPECT_THAT(Server(Memory::device).plan({.threads = 4}, Strategy::gpu).note,
              HasSubstr("only the GPU"));
  EXPECT_THAT(dynamic_plan(Server(Memory::device)).note, HasSubstr("only the GPU"));
}

TEST(Plan, ConflictingOptionsAreRefused) {
  const std::vector<int> none;
  for (const Options& options :
       std::initializer_list<Options>{{.split = Split::fixed(0.5), .threads = 0},
                                      {.split = Split::fixed(0.5), .devices = none},
                                      {.split = Split::fixed(0.5), .blocks = 0},
                                      {.threads = 0, .devices = none},
                                      {.devices = none, .worklist = Worklist::shared},
                                      {.devices = {{0, 1}}, .worklist = Worklist::shared},
                                      {.policy = "greedy"},
                                      {.split = Split::dynamic(), .partition = Partition::output},
                                      {.devices = {{0, -1}}},
                                      {.threads = 1025},
                                      {.block_threads = 0},
                                      {.block_threads = 1025},
                                      {.chunk_bytes = 0},
                                      {.chunk_bytes = 6},
                                      {.chunk_bytes = std::uint64_t{1} << 31}}) {
    EXPECT_THROW(check_options(options, Memory::pinned), InvalidArgument);
  }
  EXPECT_THROW(check_options({.split = Split::fixed(0.1)}, Memory::device), InvalidArgument);
  EXPECT_THROW((void)Split::fixed(1.5), InvalidArgument);
}

TEST(Autotuner, SettlesOnTheFastestStrategyAndFollowsAChange) {
  Autotuner autotuner;
  const std::array strategies{Strategy::both_host, Strategy::cpu};
  const auto turns_on_cpu = [&](double both_seconds, double cpu_seconds) {
    int turns = 0;
    for (int turn = 0; turn < 200; ++turn) {
      const Strategy strategy = autotuner.choose({}, strategies);
      autotuner.record({}, strategy, strategy == Strategy::cpu ? cpu_seconds : both_seconds);
      turns += strategy == Strategy::cpu ? 1 : 0;
    }
    return turns;
  };
  EXPECT_LT(turns_on_cpu(1, 2), 10);
  EXPECT_GT(turns_on_cpu(1, 0.5), 120);
  EXPECT_LT(turns_on_cpu(1, 3), 15);
}

TEST(Autotuner, LooksAgainSoonWhenTheDataChanges) {
  Autotuner autotuner;
  const std::array strategies{Strategy::both_host, Strategy::cpu};
  Strategy strategy = Strategy::cpu;
  for (int turn = 0; turn < 35; ++turn) {
    strategy = autotuner.choose({}, strategies);
    const auto [both_seconds, cpu_seconds] =
        turn < 30 ? std::pair(1.0, 3.0) : std::pair(0.55, 0.35);
    autotuner.record({}, strategy, strategy == Strategy::cpu ? cpu_seconds : both_seconds);
  }
  EXPECT_EQ(strategy, Strategy::cpu);
}

TEST(Autotuner, DoesNotHoldTheCostOfSwitchingAgainstAStrategy) {
  Autotuner autotuner;
  const std::array strategies{Strategy::gpu, Strategy::cpu};
  Strategy last = Strategy::gpu;
  int turns_on_cpu = 0;
  for (int turn = 0; turn < 200; ++turn) {
    const Strategy strategy = autotuner.choose({}, strategies);
    const double cpu_seconds = turn < 10 || last != Strategy::cpu ? 1.25 : 0.75;
    autotuner.record({}, last = strategy, strategy == Strategy::cpu ? cpu_seconds : 1);
    turns_on_cpu += strategy == Strategy::cpu ? 1 : 0;
  }
  EXPECT_GT(turns_on_cpu, 120);
}

TEST(Autotuner, IsNotWonByAStrategyThatIsOnlySometimesFast) {
  Autotuner autotuner;
  const std::array strategies{Strategy::both_host, Strategy::cpu};
  int erratic_runs = 0;
  for (int turn = 0; turn < 200; ++turn) {
    const Strategy strategy = autotuner.choose({}, strategies);
    const bool lucky = strategy == Strategy::both_host && ++erratic_runs % 3 == 0;
    const double erratic_seconds = lucky ? 0.7 : 1.3;
    autotuner.record({}, strategy, strategy == Strategy::cpu ? 1 : erratic_seconds);
  }
  EXPECT_LT(erratic_runs, 30);
}

/// The samples handled in 0.1 s, as a part of what the better mode alone would handle.
double efficiency_of_switch(double first_gain, double later_gain) {
  ServingSwitch serving;
  double samples = 0;
  double best = 0;
  for (int step = 0; step < 2000; ++step) {
    const double gain = step < 500 ? first_gain : later_gain;
    samples += serving.update(step * 50e-6, samples) ? gain : 1;
    best += std::max(gain, 1.0);
  }
  return samples / best;
}

TEST(ServingSwitch, KeepsToTheFasterModeAndFollowsAChange) {
  for (const double gain : {0.5, 0.8, 1.0, 1.2, 3.0})
    EXPECT_GT(efficiency_of_switch(gain, gain), 0.97) << gain;
  EXPECT_GT(efficiency_of_switch(3, 0.7), 0.8);
  EXPECT_GT(efficiency_of_switch(0.7, 3), 0.8);
}

}  // namespace
}  // namespace cohist::engine
