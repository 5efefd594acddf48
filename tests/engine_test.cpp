// The whole engine, on a stand-in GPU.
#include <gmock/gmock.h>

#include <cmath>
#include <thread>

#include "src/engine/engine_impl.hpp"
#include "src/query/range_query.hpp"
#include "support/waiting.hpp"
#include "tests/harness/oracle.hpp"
#include "tests/harness/record_trial.hpp"
#include "tests/harness/report_checks.hpp"
#include "tests/harness/stand_in.hpp"
#include "tests/harness/trial.hpp"

namespace cohist::test {
namespace {

using namespace std::chrono_literals;
using testing::Each;
using testing::Field;
using testing::HasSubstr;
using testing::ThrowsMessage;

class StandIn : public testing::Test {
 protected:
  Report fill(const Options& options) {
    histogram = Histogram(axis);
    return impl.fill(histogram, samples(bytes), options);
  }

  [[nodiscard]] testing::AssertionResult exact() const {
    return same_slots(slots_of(histogram), count_by_rule(axis, samples(bytes)));
  }

  /// Calls `check` with each way in which the GPU can take part.
  template <class Check>
  void for_each_arrangement(const Check& check) {
    for (const Memory memory : {Memory::pinned, Memory::pageable}) {
      for (const Worklist worklist : {Worklist::shared, Worklist::host}) {
        for (const Split split : {Split::dynamic(), Split::fixed(0.5)}) {
          platform.memory = memory;
          check(Options{.split = split, .threads = 2, .worklist = worklist, .chunk_bytes = 1000});
        }
      }
      check(Options{
          .split = Split::fixed(0.5), .threads = 2, .devices = {{0, 0}}, .chunk_bytes = 1000});
    }
  }

  void expect_clean_stop() const {
    EXPECT_EQ(histogram.samples(), 0);
    EXPECT_EQ(platform.running_kernels, 0);
  }

  StandInPlatform platform;
  engine::EngineImpl impl{platform, 4};
  Axis axis = Axis::integer(256, 0, 256);
  std::vector<std::uint8_t> bytes = random_bytes(300'001);
  Histogram histogram{axis};
};

TEST_F(StandIn, CountsCanStayOnTheDevice) {
  const Layout layout{{axis}};
  std::vector<std::uint64_t> bins(256, 7);
  core::Slots slots(bins.data(), layout);
  slots.are_on_device = true;
  EXPECT_THROW(impl.fill(layout, slots, Records{{array(bytes)}}, {}), InvalidArgument);
  fill({});
  platform.memory = Memory::device;
  impl.fill(layout, slots, Records{{array(bytes)}}, {.split = Split::dynamic()});
  EXPECT_TRUE(std::ranges::equal(bins, histogram.counts()));
}

TEST_F(StandIn, EverySplitFollowsTheRuleWithSlowAndLateWorkers) {
  for (std::uint64_t seed = 0; seed < trial_count(400); ++seed) {
    Trial trial(seed);
    platform.memory = trial.dice.pick({Memory::pageable, Memory::pinned, Memory::device});
    platform.launch_delay = trial.dice.pick({0us, 0us, 300us});
    platform.chunk_delay = trial.dice.pick({0us, 0us, 0us, 20us});
    const Options options = trial.options(true, platform.memory);
    Histogram got(trial.axis);
    const Report report = impl.fill(got, trial.samples(), options);
    ASSERT_TRUE(same_slots(slots_of(got), count_by_rule(trial.axis, trial.samples()))) << seed;
    ASSERT_TRUE(read_all(report, options, trial.samples().count)) << seed;
    ASSERT_TRUE(is_consistent(report, options.trace)) << seed;
    const Extent extent = impl.extent(trial.samples(), options);
    const Extent wanted = extent_by_rule(trial.samples());
    ASSERT_EQ(std::pair(extent.min, extent.max), std::pair(wanted.min, wanted.max)) << seed;
  }
}

TEST_F(StandIn, RecordsFollowTheRuleUnderEverySplit) {
  for (std::uint64_t seed = 0; seed < trial_count(400) / 2; ++seed) {
    RecordTrial trial(seed + 1000);
    platform.memory = trial.dice.pick({Memory::pageable, Memory::pinned, Memory::device});
    const Options options = trial.options(true, platform.memory);
    Histogram got(trial.layout);
    const Report report = impl.fill(got, trial.records(), options);
    ASSERT_TRUE(trial.is_in(got)) << seed;
    ASSERT_TRUE(trial.has(impl.extents(trial.records(), {}))) << seed;
    ASSERT_TRUE(is_consistent(report, options.trace)) << seed;
  }
}

TEST_F(StandIn, CallsFromSeveralThreadsTakeTurns) {
  const auto fill_some = [&](std::uint64_t first_seed) {
    for (std::uint64_t seed = first_seed; seed < first_seed + 10; ++seed) {
      Trial trial(seed);
      Histogram got(trial.axis);
      impl.fill(got, trial.samples(), trial.options(seed % 2 == 0, platform.memory));
      EXPECT_TRUE(same_slots(slots_of(got), count_by_rule(trial.axis, trial.samples())));
      EXPECT_EQ(impl.extent(trial.samples(), {}).max, extent_by_rule(trial.samples()).max);
    }
  };
  const std::jthread other(fill_some, 100);
  fill_some(200);
}

TEST_F(StandIn, AFailedRunLeavesNothingInAHistogramThatThreadsCountedInto) {
  platform.loses_samples = true;
  const Records rows{{{bytes.data(), SampleType::u8, {1000, 100}}}};
  histogram = Histogram(Layout{.axes = {axis}, .batch = {1000}});
  EXPECT_THAT(
      [&] { impl.fill(histogram, rows, {.split = Split::fixed(0.5), .worklist = Worklist::host}); },
      ThrowsMessage<Error>(HasSubstr("the workers counted")));
  expect_clean_stop();
}

TEST_F(StandIn, AFillThatWouldWrapACountIsRefused) {
  for (const std::size_t size : {10U, 300'000U}) {
    bytes.assign(size, 5);
    Histogram nearly_full(axis);
    nearly_full.writable_row<std::uint64_t>().bins[5] = ~std::uint64_t{0} - size;
    Histogram sum(axis);
    sum += nearly_full;
    impl.fill(sum, samples(bytes), {});
    const Histogram full = sum;
    EXPECT_THROW(impl.fill(sum, samples(bytes), {}), Overflow);
    const Records every_other{{{bytes.data(), SampleType::u8, {size / 2}, {2}}}};
    EXPECT_THROW(impl.fill(sum, every_other, {}), Overflow);
    EXPECT_TRUE(sum == full);
    EXPECT_EQ(sum.counts()[5], ~std::uint64_t{0});
  }
}

TEST_F(StandIn, AnEmptyInputIsCountedInEveryArrangement) {
  bytes.clear();
  for_each_arrangement([&](const Options& options) {
    EXPECT_EQ(fill(options).samples(Processor::gpu), 0);
    EXPECT_TRUE(exact());
  });
}

TEST_F(StandIn, FewSixteenBitSamplesCountAlikeOnANewAxisAndAKnownOne) {
  using enum SampleType;
  for (const SampleType type : {u16, i16, f16, bf16}) {
    for (const std::endian order : {std::endian::little, std::endian::big}) {
      const Samples few{bytes.data(), 3001, type, order};
      const Axis uneven =
          Axis::variable({-3e4L, -0.25L, 0.0L, order == std::endian::big ? 1.5L : 9.0L, 5e4L});
      for (int fills = 0; fills < 2; ++fills) {
        Histogram got(uneven);
        EXPECT_EQ(impl.fill(got, few, {}).workers.front().bytes, 6002);
        EXPECT_TRUE(same_slots(slots_of(got), count_by_rule(uneven, few)));
      }
    }
  }
}

TEST_F(StandIn, AStaticAlphaIsTheCpusShare) {
  const Report report = fill({.split = Split::fixed(0.3), .threads = 3});
  EXPECT_EQ(report.samples(Processor::cpu), 90'000);
  EXPECT_EQ(report.samples(Processor::gpu), 210'001);
  EXPECT_EQ(report.workers.size(), 4);
  EXPECT_EQ(report.worklist, Worklist::shared);
}

TEST_F(StandIn, TheStaticPolicyGivesEachWorkerOneEqualPart) {
  bytes.resize(300'000);
  const Report report =
      fill({.split = Split::dynamic(), .threads = 2, .chunk_bytes = 1000, .policy = "static"});
  ASSERT_EQ(report.workers.size(), 3);
  EXPECT_EQ(std::pair(report.workers[0].samples, report.workers[0].claims),
            std::pair(60'000UL, 1UL));
  EXPECT_EQ(std::pair(report.workers[2].samples, report.workers[2].claims),
            std::pair(180'000UL, 3UL));
}

TEST_F(StandIn, TheFixedPolicyClaimsEachChunkAlone) {
  for_each_arrangement([&](Options options) {
    options.policy = "fixed";
    for (const WorkerReport& worker : fill(options).workers)
      EXPECT_EQ(worker.claims, worker.chunks);
    EXPECT_TRUE(exact());
  });
}

TEST_F(StandIn, AnOutputPartitionLosesNoBinToRounding) {
  for (const std::uint64_t bins : {1U, 2U, 7U, 255U}) {
    axis = Axis::integer(bins, 3, 250);
    const Slots wanted = count_by_rule(axis, samples(bytes));
    for (const double alpha : {0.001, 0.1, 0.3, 0.5, 0.7, 0.999}) {
      Histogram got(axis);
      const Report report = impl.fill(
          got, samples(bytes), {.split = Split::fixed(alpha), .partition = Partition::output});
      EXPECT_TRUE(same_slots(slots_of(got), wanted)) << bins << " " << alpha;
      const long cpu_bins = std::lround(alpha * static_cast<Number>(bins));
      EXPECT_EQ(report.samples(Processor::cpu), cpu_bins > 0 ? bytes.size() : 0);
      EXPECT_EQ(report.samples(Processor::gpu), std::cmp_less(cpu_bins, bins) ? bytes.size() : 0);
    }
  }
}

TEST_F(StandIn, SeveralGpusShareTheHostWorklist) {
  platform.devices = 2;
  for (const Memory memory : {Memory::pinned, Memory::pageable}) {
    platform.memory = memory;
    const Report report = fill({.split = Split::fixed(0),
                                .devices = {{1, 0, 1}},
                                .chunk_bytes = 1000,
                                .policy = "static"});
    EXPECT_TRUE(exact());
    EXPECT_EQ(report.worklist, Worklist::host);
    EXPECT_THAT(report.workers,
                testing::ElementsAre(Field(&WorkerReport::index, 1), Field(&WorkerReport::index, 0),
                                     Field(&WorkerReport::index, 1)));
    EXPECT_THAT(report.workers, Each(Field(&WorkerReport::samples, testing::Gt(98'000))));
  }
  EXPECT_EQ(platform.opened, 3);
}

TEST_F(StandIn, ATraceHasALaneForEachWorkerOnOneClock) {
  const Report report =
      fill({.split = Split::dynamic(), .threads = 2, .policy = "static", .trace = true});
  std::vector<std::string> names(report.trace.size());
  std::ranges::transform(report.trace, names.begin(), &Lane::name);
  ASSERT_THAT(names, testing::ElementsAre("caller", "CPU 0", "CPU 1", "GPU 0", "GPU 0 block 0",
                                          "GPU 0 block 1", "GPU 0 block 2"));
  EXPECT_TRUE(is_consistent(report, true));
  const Span& kernel = report.trace[3].spans.front();
  EXPECT_LE(kernel.start, report.trace[4].spans.front().start);
  EXPECT_GE(kernel.end, report.trace[4].spans.back().end);
  EXPECT_EQ(report.trace[1].spans.back().activity, Activity::merge);
}

TEST_F(StandIn, AFailureAtAnyCallLeavesNoTrace) {
  for_each_arrangement([&](const Options& options) {
    for (long call = 0;; ++call) {
      platform.calls = 0;
      platform.failing_call = call;
      try {
        fill(options);
        EXPECT_GE(call, 3);
        EXPECT_TRUE(exact());
        return;
      } catch (const DeviceError&) {
        expect_clean_stop();
      }
    }
  });
}

TEST_F(StandIn, AutoCountsOnTheCpuAfterAFailureAtAnyCallAndSaysSoOnce) {
  bytes = random_bytes(2 << 20);
  const Slots wanted = count_by_rule(axis, samples(bytes));
  for (const Memory memory : {Memory::pinned, Memory::pageable}) {
    platform.memory = memory;
    for (long call = 0;; ++call) {
      engine::EngineImpl fresh(platform, 4);
      const auto count = [&](const Options& options) {
        Histogram got(axis);
        const Report report = fresh.fill(got, samples(bytes), options);
        EXPECT_TRUE(same_slots(slots_of(got), wanted));
        return report;
      };
      platform.failing_call = -1;
      count({.split = Split::fixed(0.5)});  // so that the GPU is ready
      platform.calls = 0;
      platform.failing_call = call;
      const Report report = count({});
      if (platform.calls <= call) {
        EXPECT_GE(call, 2);
        break;
      }
      EXPECT_THAT(report.note, HasSubstr("the stand-in failed"));
      const long calls = platform.calls;
      EXPECT_EQ(count({}).note + count({.policy = "guided"}).note, "");
      EXPECT_EQ(platform.calls, calls);
      EXPECT_GT(count({.split = Split::fixed(0.5)}).samples(Processor::gpu), 0);
    }
  }
}

TEST_F(StandIn, AutoOutlivesAGpuThatLosesSamplesUnlessItWasNamed) {
  platform.loses_samples = true;
  bytes = random_bytes(2 << 20);
  EXPECT_THROW(fill({.devices = {{0}}, .policy = "static"}), DeviceError);
  EXPECT_THROW(fill({.kernel = Kernel::block}), DeviceError);
  EXPECT_THAT(fill({.policy = "static"}).note, HasSubstr("the workers counted"));
  EXPECT_TRUE(exact());
}

TEST_F(StandIn, AutoSaysOnceThatAGpuWillNotStart) {
  platform.started = true;
  std::atomic<int> tries = 0;
  platform.while_opening = [&] {
    ++tries;
    throw DeviceError("the stand-in is broken");
  };
  std::string note;
  while (note.empty()) note = fill({}).note;
  EXPECT_THAT(note, HasSubstr("the stand-in is broken"));
  for (int call = 0; call < 20; ++call) EXPECT_EQ(fill({}).note, "");
  EXPECT_TRUE(exact());
  EXPECT_EQ(tries, 1);
}

TEST_F(StandIn, AnInterruptionLeavesNoTrace) {
  platform.chunk_delay = 100us;
  for_each_arrangement([&](Options options) {
    options.should_stop = [] { return true; };
    EXPECT_THROW(fill(options), Interrupted);
    expect_clean_stop();
    options.should_stop = [caller = std::this_thread::get_id()] {
      return std::this_thread::get_id() != caller;
    };
    fill(options);
    EXPECT_TRUE(exact());
  });
}

TEST_F(StandIn, ALostSampleIsAnErrorAndNotAWrongCount) {
  platform.loses_samples = true;
  EXPECT_THAT([&] { fill({.split = Split::fixed(0.5)}); },
              ThrowsMessage<Error>(HasSubstr("of 300001")));
  expect_clean_stop();
}

TEST_F(StandIn, BlocksClaimPageableInputAndThreadsStageItForThem) {
  platform.memory = Memory::pageable;
  for (const bool launches_block : {false, true}) {
    platform.launches_block = launches_block;
    for (const std::optional<unsigned> threads : {std::optional<unsigned>(), {0U}, {1U}}) {
      fill({.split = Split::dynamic(), .threads = threads, .chunk_bytes = 1000});
      EXPECT_TRUE(exact());
      // A static alpha keeps the GPU's share from the threads, however late its blocks start.
      const Report report = fill({.split = Split::fixed(threads == 0U ? 0 : 0.5),
                                  .threads = threads,
                                  .chunk_bytes = 1000,
                                  .policy = "fixed",
                                  .trace = true});
      EXPECT_TRUE(exact());
      EXPECT_EQ(report.worklist, Worklist::shared);
      EXPECT_GT(report.samples(Processor::gpu), 64'000);  // more than one turn of the ring
      std::uint64_t copied = 0;
      for (const Lane& lane : report.trace) {
        for (const Span& span : lane.spans)
          copied += lane.name.starts_with("GPU") ? 0 : span.samples;
      }
      EXPECT_EQ(copied - report.samples(Processor::cpu), report.samples(Processor::gpu));
    }
  }
}

TEST_F(StandIn, ChunksLargerThanASlotAreStagedInPieces) {
  platform.memory = Memory::pageable;
  bytes = random_bytes(7'000'000);
  for (const Worklist worklist : {Worklist::host, Worklist::shared}) {
    fill({.split = Split::dynamic(), .threads = 0, .worklist = worklist, .chunk_bytes = 1 << 30});
    EXPECT_TRUE(exact());
  }
}

TEST_F(StandIn, TheSharedHistogramServesRunsOfAnySizeInTurn) {
  bytes.resize(20'000);
  const Samples values{bytes.data(), bytes.size() / 4, SampleType::u32};
  Dice dice(1);
  for (int run = 0; run < 300; ++run) {
    const Axis wide = Axis::integer(dice.one_in(30) ? 700'000 : 1 + dice.below(2000), 0, 0x1p32);
    Histogram got(wide);
    impl.fill(got, values,
              {.split = Split::dynamic(),
               .worklist = Worklist::shared,
               .chunk_bytes = 100,
               .policy = dice.pick({"adaptive", "guided", "fixed"})});
    ASSERT_TRUE(same_slots(slots_of(got), count_by_rule(wide, values))) << run;
  }
}

TEST_F(StandIn, UnderAWatchdogNoKernelLastsLong) {
  // A launch takes new pieces for 100 ms, and each takes 40 ms or more.
  platform.watchdog = 400ms;
  platform.chunk_delay = 40ms;
  for (const auto& [memory, policy] : {std::pair(Memory::pinned, "static"),
                                       {Memory::pinned, "adaptive"},
                                       {Memory::pageable, "guided"}}) {
    platform.memory = memory;
    platform.claiming_launches = 0;
    platform.most_pieces_of_a_block = 0;
    const Report report =
        fill({.split = Split::dynamic(), .threads = 0, .policy = policy, .trace = true});
    EXPECT_TRUE(exact());
    EXPECT_TRUE(is_consistent(report, true));
    EXPECT_GT(platform.claiming_launches, 1);
    EXPECT_LE(platform.most_pieces_of_a_block, 3);
  }
}

TEST_F(StandIn, TheTimeToStartTheGpuIsReportedApart) {
  platform.while_opening = [] { std::this_thread::sleep_for(50ms); };
  const support::Stopwatch clock;
  const Report first = fill({.split = Split::dynamic(), .trace = true});
  EXPECT_GE(first.gpu_start_seconds, 0.05);
  EXPECT_LE(first.seconds + first.gpu_start_seconds, clock.seconds());
  EXPECT_TRUE(is_consistent(first, true));
  EXPECT_EQ(fill({.split = Split::dynamic()}).gpu_start_seconds, 0);
}

TEST_F(StandIn, WithoutAGpuOnlyWhatNeedsOneIsRefused) {
  platform.present = false;
  platform.memory = Memory::pageable;
  EXPECT_EQ(fill({}).note, "");
  EXPECT_THAT(fill({.split = Split::dynamic()}).note, HasSubstr("the stand-in is away"));
  EXPECT_TRUE(exact());
  EXPECT_THROW(fill({.split = Split::fixed(0.99)}), DeviceError);
  EXPECT_THROW(fill({.threads = 0}), DeviceError);
  EXPECT_THROW(fill({.devices = {{0}}}), DeviceError);
  EXPECT_THROW(fill({.worklist = Worklist::shared}), DeviceError);
}

TEST_F(StandIn, NoKernelRunsBesideManagedInputWithoutConcurrentAccess) {
  platform.memory = Memory::pageable;
  platform.managed = platform.started = true;
  platform.concurrent_managed_access = false;
  bytes = random_bytes(9 << 20);
  EXPECT_THAT(fill({.split = Split::dynamic()}).note, HasSubstr("managed memory"));
  for (int call = 0; call < 5; ++call) EXPECT_EQ(fill({}).note, "");
  EXPECT_TRUE(exact());
  EXPECT_THAT([&] { fill({.split = Split::fixed(0.5)}); },
              ThrowsMessage<DeviceError>(HasSubstr("managed memory")));
  EXPECT_EQ(platform.calls, 0);
}

TEST_F(StandIn, ADeviceThatIsNotThereIsRefused) {
  EXPECT_THAT([&] { fill({.devices = {{1}}}); },
              ThrowsMessage<DeviceError>(HasSubstr("no device 1")));
}

TEST_F(StandIn, SmallInputWakesNeitherThreadNorGpu) {
  bytes.resize(1000);
  fill({});
  EXPECT_TRUE(exact());
  EXPECT_EQ(impl.threads_started(), 0);
  EXPECT_EQ(platform.opened, 0);
}

TEST_F(StandIn, AColdGpuIsLeftAloneForAShortJob) {
  platform.memory = Memory::pageable;
  bytes = random_bytes(9 << 20);
  EXPECT_EQ(fill({}).samples(Processor::gpu), 0);
  EXPECT_EQ(platform.opened, 0);
}

TEST(Engine, WithoutARangeCountingByValueGivesWhatTwoPassesGive) {
  std::vector<std::uint8_t> bytes = random_bytes(3 << 20);
  for (std::uint8_t& byte : bytes) byte = static_cast<std::uint8_t>(byte / 2 + 70);
  Engine engine;
  const Options options;
  using enum SampleType;
  for (const SampleType type : {u8, i8, u16, i16, f32}) {
    const Samples all{bytes.data(), bytes.size() / size_of(type), type, std::endian::big};
    const Extent extent = engine.extent(all);
    for (const std::uint64_t bins : {1U, 10U, 70'000U}) {
      Histogram wanted(Axis::regular(bins, extent));
      engine.fill(wanted, all);
      EXPECT_TRUE(engine.histogram(all, bins) == wanted) << name_of(type) << " " << bins;
      if (type == f32) continue;
      query::Runner runner(engine, options);
      query::RangeQuery range(type, ~std::uint64_t{0}, options);
      run(range, {{{array(all)}}}, runner);
      EXPECT_TRUE(range.regrouped(Axis::regular(bins, range.extents().front())) == wanted)
          << name_of(type) << " " << bins;
    }
  }
}

TEST(LateGpu, JoinsARunThatTheCpuHasBegun) {
  const std::vector<std::uint8_t> bytes = random_bytes(12 << 20);
  const Axis axis = Axis::integer(256, 0, 256);
  const Slots wanted = count_by_rule(axis, samples(bytes));
  for (const Memory memory : {Memory::pinned, Memory::pageable}) {
    StandInPlatform platform;
    platform.memory = memory;
    platform.started = true;
    platform.while_opening = [] { std::this_thread::sleep_for(3ms); };
    const auto dawdle_until_it_joins = [&] {
      if (platform.calls == 0) std::this_thread::sleep_for(20ms);
      return false;
    };
    Histogram got(axis);
    const Report report = engine::EngineImpl(platform, 1)
                              .fill(got, samples(bytes), {.should_stop = dawdle_until_it_joins});
    EXPECT_TRUE(same_slots(slots_of(got), wanted));
    EXPECT_GT(report.samples(Processor::cpu), 0);
    EXPECT_GT(report.samples(Processor::gpu), 0);
  }
}

}  // namespace
}  // namespace cohist::test
