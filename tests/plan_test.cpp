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

Situation server(Memory memory, std::uint64_t bytes = std::uint64_t{2} << 30) {
  return {.cores = 16,
          .gpu = GpuState::ready,
          .concurrent_managed_access = true,
          .memory = memory,
          .samples = bytes,
          .cells = 256};
}

Plan dynamic_plan(const Situation& situation, std::optional<Worklist> worklist = {}) {
  return make_plan(situation, {.split = Split::dynamic(), .worklist = worklist}, Way::as_asked);
}

TEST(Plan, DynamicMeansTheSharedWorklist) {
  const Plan pinned = dynamic_plan(server(Memory::pinned));
  EXPECT_EQ(pinned.worklist, Worklist::shared);
  EXPECT_EQ(pinned.counters, 16);
  EXPECT_FALSE(pinned.staged);
}

TEST(Plan, CountingThreadsServeBlocksUnlessTheirNumberIsGiven) {
  const Plan usual = dynamic_plan(server(Memory::pageable));
  EXPECT_TRUE(usual.serves_blocks());
  EXPECT_EQ(std::pair(usual.counters, usual.feeders), std::pair(16U, 0U));
  const Plan four =
      make_plan(server(Memory::pageable), {.split = Split::dynamic(), .threads = 4}, Way::as_asked);
  EXPECT_EQ(std::pair(four.counters, four.feeders), std::pair(4U, 8U));
}

TEST(Plan, FeedersTakeCoresFromTheCounters) {
  const Plan plan = dynamic_plan(server(Memory::pageable), Worklist::host);
  EXPECT_TRUE(plan.staged);
  EXPECT_GT(plan.feeders, 0);
  EXPECT_EQ(plan.counters + plan.feeders, 16);
}

TEST(Plan, AutoAlsoTriesThreadsThatOnlyFeed) {
  const Situation situation = server(Memory::pageable);
  EXPECT_THAT(promising_ways(situation, {}), Contains(Way::both_fed));
  const Plan plan = make_plan(situation, {}, Way::both_fed);
  EXPECT_EQ(plan.feeders, 8);
  EXPECT_EQ(plan.counters, 8);
}

TEST(Plan, TheHostWorklistServesWhereTheSharedOneCannot) {
  Situation jetson = server(Memory::pinned);
  jetson.concurrent_managed_access = false;
  Situation many_bins = server(Memory::pinned);
  many_bins.cells = 1 << 21;
  for (const Situation& situation : {jetson, many_bins}) {
    EXPECT_EQ(dynamic_plan(situation).worklist, Worklist::host);
    EXPECT_THAT(dynamic_plan(situation).note, HasSubstr("host worklist"));
    EXPECT_THROW((void)dynamic_plan(situation, Worklist::shared), DeviceError);
    EXPECT_THAT(promising_ways(situation, {}), Each(Lt(Way::both_shared)));
  }
}

TEST(Plan, AMillionBinsAreSharedOnlyOnRequest) {
  Situation situation = server(Memory::pinned);
  situation.cells = 1 << 20;
  EXPECT_THAT(dynamic_plan(situation).note, HasSubstr("host worklist"));
  EXPECT_EQ(dynamic_plan(situation, Worklist::shared).worklist, Worklist::shared);
}

TEST(Plan, AutomaticWaysFollowSizeAndPlace) {
  EXPECT_THAT(promising_ways(server(Memory::pinned, 1000), {}), ElementsAre(Way::few));
  EXPECT_THAT(promising_ways(server(Memory::pageable, 20'000), {}), Each(Lt(Way::gpu)));
  EXPECT_THAT(promising_ways(server(Memory::device, 1000), {}), ElementsAre(Way::gpu));
  EXPECT_THAT(promising_ways(server(Memory::pageable), {}), Contains(Way::both_host));
  EXPECT_EQ(promising_ways(server(Memory::pinned), {}).front(), Way::both_shared);
  EXPECT_EQ(promising_ways(server(Memory::pinned, 64 << 20), {}).front(), Way::both_shared);
}

TEST(Plan, ExplicitChoicesAreKept) {
  const Options options{.threads = 5, .chunk_bytes = 77};
  for (const std::uint64_t bytes : {10U, 1U << 20, 1U << 30}) {
    const Situation situation = server(Memory::pinned, bytes);
    for (const Way way : promising_ways(situation, options)) {
      EXPECT_EQ(make_plan(situation, options, way).counters, 5);
      EXPECT_EQ(make_plan(situation, options, way).chunk_samples, 77);
    }
  }
}

TEST(Plan, SaysSoWhenThreadsCannotReadTheInput) {
  EXPECT_EQ(make_plan(server(Memory::device), {}, Way::gpu).note, "");
  EXPECT_THAT(make_plan(server(Memory::device), {.threads = 4}, Way::gpu).note,
              HasSubstr("only the GPU"));
  EXPECT_THAT(dynamic_plan(server(Memory::device)).note, HasSubstr("only the GPU"));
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
    EXPECT_THROW(check_options(options, 4, Memory::pinned), InvalidArgument);
  }
  EXPECT_THROW(check_options({.split = Split::fixed(0.1)}, 4, Memory::device), InvalidArgument);
  EXPECT_THROW((void)Split::fixed(1.5), InvalidArgument);
}

TEST(Experience, SettlesOnTheFastestWayAndFollowsAChange) {
  Experience experience;
  const std::array ways{Way::both_host, Way::cpu};
  const auto turns_on_cpu = [&](double both_seconds, double cpu_seconds) {
    int turns = 0;
    for (int turn = 0; turn < 200; ++turn) {
      const Way way = experience.choose({}, ways);
      experience.record({}, way, way == Way::cpu ? cpu_seconds : both_seconds);
      turns += way == Way::cpu ? 1 : 0;
    }
    return turns;
  };
  EXPECT_LT(turns_on_cpu(1, 2), 10);
  EXPECT_GT(turns_on_cpu(1, 0.5), 120);
  EXPECT_LT(turns_on_cpu(1, 3), 15);
}

TEST(Experience, LooksAgainSoonWhenTheDataChanges) {
  Experience experience;
  const std::array ways{Way::both_host, Way::cpu};
  Way way = Way::cpu;
  for (int turn = 0; turn < 35; ++turn) {
    way = experience.choose({}, ways);
    const auto [both_seconds, cpu_seconds] =
        turn < 30 ? std::pair(1.0, 3.0) : std::pair(0.55, 0.35);
    experience.record({}, way, way == Way::cpu ? cpu_seconds : both_seconds);
  }
  EXPECT_EQ(way, Way::cpu);
}

TEST(Experience, DoesNotHoldTheCostOfSwitchingAgainstAWay) {
  Experience experience;
  const std::array ways{Way::gpu, Way::cpu};
  Way last = Way::gpu;
  int turns_on_cpu = 0;
  for (int turn = 0; turn < 200; ++turn) {
    const Way way = experience.choose({}, ways);
    const double cpu_seconds = turn < 10 || last != Way::cpu ? 1.25 : 0.75;
    experience.record({}, last = way, way == Way::cpu ? cpu_seconds : 1);
    turns_on_cpu += way == Way::cpu ? 1 : 0;
  }
  EXPECT_GT(turns_on_cpu, 120);
}

TEST(Experience, IsNotWonByAWayThatIsOnlySometimesFast) {
  Experience experience;
  const std::array ways{Way::both_host, Way::cpu};
  int erratic_runs = 0;
  for (int turn = 0; turn < 200; ++turn) {
    const Way way = experience.choose({}, ways);
    const bool lucky = way == Way::both_host && ++erratic_runs % 3 == 0;
    const double erratic_seconds = lucky ? 0.7 : 1.3;
    experience.record({}, way, way == Way::cpu ? 1 : erratic_seconds);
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
