// The public API on a real GPU.
#include "tests/harness/gpu_test.hpp"

#include <dlfcn.h>
#include <gmock/gmock.h>

#include <array>
#include <thread>

#include "support/cuda/driver.hpp"
#include "tests/harness/oracle.hpp"
#include "tests/harness/record_trial.hpp"
#include "tests/harness/report_checks.hpp"
#include "tests/harness/trial.hpp"
#include "tests/harness/value_trial.hpp"

namespace cohist::test {
namespace {

using Gpu = GpuTest;
using testing::ElementsAre;

constexpr std::array all_memories{Memory::pageable, Memory::pinned, Memory::device};
constexpr double clock_slack = 20e-6;
constexpr std::array both_worklists{Worklist::shared, Worklist::host};

TEST_F(Gpu, CountsAndRangesFollowTheRule) {
  for (std::uint64_t seed = 0; seed < trial_count(1200); ++seed) {
    Trial trial(seed);
    const Slots wanted = count_by_rule(trial.axis, trial.samples());
    const Extent wanted_extent = extent_by_rule(trial.samples());
    for (const Memory memory : all_memories) {
      SCOPED_TRACE(testing::Message()
                   << "seed " << seed << ", memory " << static_cast<int>(memory));
      const Placed placed(trial.bytes, memory);
      const Samples input = trial.samples(placed.data());
      Histogram histogram(trial.axis);
      const Options options = trial.options(true, memory);
      const Report report = engine.fill(histogram, input, options);
      ASSERT_TRUE(same_slots(slots_of(histogram), wanted));
      ASSERT_TRUE(read_all(report, options, input.count));
      ASSERT_TRUE(is_consistent(report, options.trace, clock_slack));
      ASSERT_EQ(report.memory, input.count > 0 ? memory : Memory::pageable);
      const Extent extent = engine.extent(input);
      ASSERT_EQ(std::pair(extent.min, extent.max), std::pair(wanted_extent.min, wanted_extent.max));
    }
  }
}

TEST_F(Gpu, RecordsAndTheirRangesFollowTheRule) {
  for (std::uint64_t seed = 0; seed < trial_count(1200) / 2; ++seed) {
    RecordTrial trial(seed);
    for (const Memory memory : all_memories) {
      SCOPED_TRACE(testing::Message()
                   << "seed " << seed << ", memory " << static_cast<int>(memory));
      const Placed placed(trial.bytes, memory);
      const Records records = trial.records(placed.data());
      Histogram histogram(trial.layout);
      const Options options = trial.options(true, memory);
      ASSERT_TRUE(
          is_consistent(engine.fill(histogram, records, options), options.trace, clock_slack));
      ASSERT_TRUE(trial.is_in(histogram));
      ASSERT_TRUE(memory != Memory::device || trial.has(engine.extents(records)));
    }
  }
}

TEST_F(Gpu, QuantilesAndStatisticsAreThoseOfASort) {
  engine::EngineImpl& impl = engine::impl_of(engine);
  for (std::uint64_t seed = 0; seed < trial_count(1200) / 4; ++seed) {
    ValueTrial trial(seed);
    for (const Memory memory : all_memories) {
      SCOPED_TRACE(testing::Message()
                   << "seed " << seed << ", memory " << static_cast<int>(memory));
      const Placed placed(trial.bytes, memory);
      ASSERT_TRUE(trial.quantiles_are_right(impl, trial.options(true, memory), placed.data()));
      ASSERT_TRUE(trial.statistics_are_right(impl, trial.options(true, memory), placed.data()));
      ASSERT_TRUE(
          trial.weighted_answers_are_right(impl, trial.options(true, memory), placed.data()));
      ASSERT_TRUE(trial.labels_are_right(impl, trial.options(true, memory), placed.data()));
    }
  }
}

TEST_F(Gpu, AFloatingAxisCountsEveryBitPatternByTheRule) {
  const std::vector<std::uint8_t> noise = random_bytes(1 << 20);
  const Placed placed(std::as_bytes(std::span(noise)), Memory::device);
  for (const SampleType type : {SampleType::f32, SampleType::f64}) {
    for (const unsigned bits : {0U, 7U}) {
      const std::uint64_t count = noise.size() / size_of(type);
      Histogram histogram(Axis::floating(bits));
      engine.fill(histogram, {placed.data(), count, type});
      EXPECT_TRUE(same_slots(slots_of(histogram),
                             count_by_rule(histogram.axis(), {noise.data(), count, type})));
    }
  }
}

TEST_F(Gpu, RecordsSurviveHotNeighboursInEachKindOfTable) {
  const std::vector<std::uint8_t> noise = random_bytes(700'000);
  std::vector<std::uint8_t> values(noise.size());
  std::ranges::transform(noise, values.begin(), [](std::uint8_t byte) { return byte % 4; });
  const Placed placed(std::as_bytes(std::span(values)), Memory::device);
  const auto frames_at = [](const void* data) {
    const Array frames{data, SampleType::u8, {2, 350'000}};
    return Records{{frames, frames}};
  };
  for (const std::uint64_t bins : {15U, 255U, 501U}) {
    const Axis axis = Axis::integer(bins, 0, static_cast<Number>(bins));
    Histogram got(Layout{.axes = {axis, axis}, .batch = {2}});
    Histogram wanted = got;
    engine.fill(got, frames_at(placed.data()), {.blocks = 1});
    engine.fill(wanted, frames_at(values.data()), {.split = Split::fixed(1)});
    EXPECT_TRUE(got == wanted) << bins;
  }
}

TEST_F(Gpu, EachKindOfTableSurvivesHotNeighbours) {
  // One block sees each of four adjacent values more than 65,535 times, which wraps packed
  // counters.
  const std::vector<std::uint8_t> noise = random_bytes(700'000);
  std::vector<std::uint32_t> values(noise.size());
  for (std::size_t index = 0; index < values.size(); ++index) {
    values[index] = index % 8 == 0 ? noise[index] * 16U : 100U + noise[index] % 4U;
  }
  const Placed placed(std::as_bytes(std::span(values)), Memory::device);
  for (const std::uint64_t bins : {4096U, 65'536U, 1U << 20, 3'000'000U}) {
    const Axis axis = Axis::integer(bins, 0, static_cast<Number>(bins));
    const Slots wanted = count_by_rule(axis, samples(values));
    for (const Split split : {Split::fixed(0), Split::dynamic()}) {
      Histogram histogram(axis);
      engine.fill(histogram, {placed.data(), values.size(), SampleType::u32},
                  {.split = split, .blocks = 1});
      ASSERT_TRUE(same_slots(slots_of(histogram), wanted)) << bins;
    }
  }
}

TEST_F(Gpu, TinyLaunchShapesAndChunksWork) {
  const std::vector<std::uint8_t> bytes = random_bytes(3001);
  const Placed placed(std::as_bytes(std::span(bytes)), Memory::pinned);
  for (const Split split : {Split::fixed(0), Split::dynamic()}) {
    Histogram histogram(Axis::integer(256, 0, 256));
    engine.fill(histogram, {placed.data(), bytes.size()},
                {.split = split, .threads = 0, .blocks = 2, .block_threads = 1, .chunk_bytes = 1});
    EXPECT_TRUE(same_slots(slots_of(histogram), count_by_rule(histogram.axis(), samples(bytes))));
  }
}

TEST_F(Gpu, ASimpleKernelWhoseTablesDoNotFitIsRefused) {
  const std::vector<std::uint32_t> values{1, 2, 3};
  Histogram histogram(Axis::integer(10'000, 0, 10'000));
  Options options{.split = Split::fixed(0), .kernel = Kernel::warp};
  engine.fill(histogram, samples(values), options);  // with as many warps as fit
  options.block_threads = 1024;
  EXPECT_THAT([&] { engine.fill(histogram, samples(values), options); },
              testing::ThrowsMessage<DeviceError>(testing::HasSubstr("fewer block threads")));
  EXPECT_EQ(histogram.samples(), 3);
}

TEST_F(Gpu, LeavesNoDeviceCurrentOnAThreadThatHadNone) {
  std::jthread([&] {
    const std::vector<std::uint8_t> bytes = random_bytes(100'000);
    Histogram histogram(Axis::integer(256, 0, 256));
    engine.fill(histogram, samples(bytes), {.split = Split::fixed(0.5)});
    void* function = dlsym(dlopen("libcuda.so.1", RTLD_LAZY), "cuCtxGetCurrent");
    CUcontext context = nullptr;
    reinterpret_cast<decltype(&cuCtxGetCurrent)>(function)(&context);
    EXPECT_EQ(context, nullptr);
  }).join();
}

using GpuAtScale = GpuTest;

TEST_F(GpuAtScale, StartingAndCountingLeaveTheCallersGraphCaptureWhole) {
  const PinnedBuffer zeros(64 << 20);
  support::CudaBuffer<support::Space::device> target;
  target.reserve(4);
  const support::Stream stream = support::make_stream(cudaStreamNonBlocking);
  ASSERT_EQ(cudaStreamBeginCapture(stream.get(), cudaStreamCaptureModeGlobal), cudaSuccess);
  ASSERT_EQ(cudaMemsetAsync(target.data(), 0, 4, stream.get()), cudaSuccess);
  Histogram histogram(Axis::integer(2, 0, 2));
  std::uint64_t by_gpu = 0;
  for (int run = 0; run < 5000 && by_gpu == 0; ++run)
    by_gpu = engine.fill(histogram, {zeros.data(), zeros.size()}).samples(Processor::gpu);
  EXPECT_GT(by_gpu, 0);
  const std::vector<std::uint8_t> pageable(1 << 20);
  engine.fill(histogram, samples(pageable), {.split = Split::dynamic()});
  cudaGraph_t graph = nullptr;
  ASSERT_EQ(cudaStreamEndCapture(stream.get(), &graph), cudaSuccess);
  cudaGraphDestroy(graph);
}

TEST_F(GpuAtScale, MoreThanTwoToThe32WeightsInOneBin) {
  constexpr std::uint64_t count = (std::uint64_t{1} << 32) + 12345;
  const std::array weights{0x1.fffffffffffffp3};
  const Placed placed(std::as_bytes(std::span(weights)), Memory::device);
  const Array same{placed.data(), SampleType::f64, {count}, {0}};
  for (const Options& options : {Options{}, Options{.split = Split::dynamic(), .blocks = 8}}) {
    Histogram histogram(Layout{{Axis::regular(2, 0, 100)}, Weights::reals});
    engine.fill(histogram, Records{.columns = {same}, .weights = same}, options);
    EXPECT_THAT(histogram.row<double>().bins, ElementsAre(weights[0] * count, 0));
  }
}

TEST_F(GpuAtScale, MoreThanTwoToThe32SamplesInOneBin) {
  constexpr std::uint64_t count = (std::uint64_t{1} << 32) + 54321;
  support::CudaBuffer<support::Space::device> device;
  device.reserve(count);
  // Not waited for: the engine must order itself after the default stream.
  support::check(cudaMemsetAsync(device.data(), 1, count), "fill the input");
  for (const Options& options :
       {Options{}, Options{.split = Split::dynamic(), .blocks = 1},
        Options{.split = Split::fixed(0), .blocks = 1},
        Options{
            .split = Split::dynamic(), .blocks = 1, .policy = "static", .kernel = Kernel::warp}}) {
    Histogram histogram(Axis::integer(2, 0, 2));
    engine.fill(histogram, {device.data(), count}, options);
    EXPECT_THAT(histogram.counts(), ElementsAre(0, count));
  }
  const PinnedBuffer zeros(count);
  Histogram histogram(Axis::integer(2, 0, 2));
  engine.fill(histogram, {zeros.data(), count}, {.split = Split::dynamic()});
  EXPECT_THAT(histogram.counts(), ElementsAre(count, 0));
}

TEST_F(GpuAtScale, AThousandDynamicRunsInWhichBothSidesWork) {
  const std::vector<std::uint8_t> bytes = random_bytes((48 << 20) + 13);
  const Placed placed(std::as_bytes(std::span(bytes)), Memory::pinned);
  const Axis axis = Axis::integer(256, 0, 256);
  const Slots wanted = count_by_rule(axis, samples(bytes));
  Dice dice(1);
  int shared_runs = 0;
  for (int run = 0; run < 2000 && shared_runs < 1000; ++run) {
    Histogram histogram(axis);
    const Report report = engine.fill(histogram, {placed.data(), bytes.size()},
                                      {.split = Split::dynamic(),
                                       .threads = dice.pick({1U, 2U, 4U, 8U}),
                                       .worklist = Worklist::shared,
                                       .chunk_bytes = dice.pick({4096U, 65'536U, 100'003U})});
    ASSERT_TRUE(same_slots(slots_of(histogram), wanted)) << run;
    if (report.samples(Processor::cpu) > 0 && report.samples(Processor::gpu) > 0) ++shared_runs;
  }
  EXPECT_EQ(shared_runs, 1000);
}

/// The ends meet within microseconds of the blocks' first claims, with claims of a few chunks.
TEST_F(GpuAtScale, ShortRunsInWhichTheEndsMeetLoseNoChunk) {
  const std::vector<std::uint8_t> bytes = random_bytes(600'001);
  const Placed pinned(std::as_bytes(std::span(bytes)), Memory::pinned);
  const Axis axis = Axis::integer(256, 0, 256);
  std::vector<std::pair<std::uint64_t, Slots>> cases;
  for (const std::uint64_t size : {100'003U, 250'000U, 600'001U})
    cases.emplace_back(size, count_by_rule(axis, {bytes.data(), size}));
  Dice dice(2);
  const std::uint64_t runs = trial_count(20'000);
  std::uint64_t contested = 0;
  double longest = 0;
  for (std::uint64_t run = 0; run < runs; ++run) {
    const auto& [size, wanted] = cases[dice.below(cases.size())];
    Histogram histogram(axis);
    const Report report =
        engine.fill(histogram, {dice.one_in(8) ? bytes.data() : pinned.data(), size},
                    {.split = Split::dynamic(),
                     .threads = dice.pick({1U, 2U, 4U}),
                     .worklist = Worklist::shared,
                     .blocks = dice.pick({1U, 4U, 16U, 132U}),
                     .block_threads = 256,
                     .chunk_bytes = dice.pick({64U, 512U, 4096U}),
                     .policy = dice.pick({"adaptive", "adaptive", "guided:k=8", "factoring"})});
    ASSERT_TRUE(same_slots(slots_of(histogram), wanted)) << run;
    if (report.samples(Processor::cpu) > 0 && report.samples(Processor::gpu) > 0) ++contested;
    if (run > 0) longest = std::max(longest, report.seconds);
  }
  EXPECT_GT(contested, runs / 4);
  RecordProperty("contested_runs", std::to_string(contested));
  RecordProperty("longest_seconds", std::to_string(longest));
}

/// Blocks that stall end their run with an error.
TEST_F(GpuAtScale, DynamicRunsOfMixedSizesNeitherErrNorStall) {
  constexpr std::size_t tile = 4099;
  const std::vector<std::uint8_t> pattern = random_bytes(4 * tile);
  std::vector<std::uint8_t> bytes;
  while (bytes.size() < (32 << 20)) bytes.insert(bytes.end(), pattern.begin(), pattern.end());
  const Placed pinned(std::as_bytes(std::span(bytes)), Memory::pinned);
  std::vector<std::pair<Axis, Slots>> cases;
  for (const std::uint64_t bins : {256U, 256U, 1024U, 4096U}) {
    const Axis axis = Axis::integer(bins, 0, 0x1p32);
    cases.emplace_back(axis, count_by_rule(axis, {pattern.data(), tile, SampleType::u32}));
  }
  Dice dice(1);
  double longest = 0;
  for (std::uint64_t run = 0; run < trial_count(2000); ++run) {
    auto [axis, wanted] = cases[dice.below(cases.size())];
    const std::uint64_t tiles = 1 + dice.below(std::uint64_t{2000} >> dice.below(10));
    for (std::uint64_t& count : wanted) count *= tiles;
    Histogram histogram(axis);
    const Report report = engine.fill(
        histogram, {dice.one_in(3) ? bytes.data() : pinned.data(), tiles * tile, SampleType::u32},
        {.split = Split::dynamic(),
         .threads = dice.pick<std::optional<unsigned>>({{}, {}, 1U, 4U}),
         .worklist = Worklist::shared,
         .policy = dice.pick({"adaptive", "adaptive", "adaptive", "guided", "static"})});
    ASSERT_TRUE(same_slots(slots_of(histogram), wanted)) << run;
    longest = std::max(longest, report.seconds);
  }
  RecordProperty("longest_seconds", std::to_string(longest));
}

TEST_F(GpuAtScale, EveryPolicyAndKernelIsExactWithBothSidesAtWork) {
  const Preset preset("rodinia");
  const Samples& values = preset.samples();
  const Placed placed({static_cast<const std::byte*>(values.data), values.count * 4},
                      Memory::pinned);
  const Slots wanted = count_by_rule(preset.axis(), values);
  for (const std::string& policy : policies()) {
    for (const Kernel kernel : {Kernel::global, Kernel::block, Kernel::warp, Kernel::tuned}) {
      for (const Worklist worklist : both_worklists) {
        Histogram histogram(preset.axis());
        const Report report = engine.fill(histogram, {placed.data(), values.count, values.type},
                                          {.split = Split::dynamic(),
                                           .threads = 1,
                                           .worklist = worklist,
                                           .chunk_bytes = 4096,
                                           .policy = policy,
                                           .kernel = kernel,
                                           .trace = true});
        ASSERT_TRUE(same_slots(slots_of(histogram), wanted)) << policy;
        EXPECT_TRUE(is_consistent(report, true, clock_slack)) << policy;
      }
    }
  }
}

TEST_F(GpuAtScale, ADeviceThatIsNamedTwiceWorksTwice) {
  const std::vector<std::uint8_t> bytes = random_bytes(200 << 20);
  const Axis axis = Axis::integer(256, 0, 256);
  const Slots wanted = count_by_rule(axis, samples(bytes));
  for (const Memory memory : all_memories) {
    const Placed placed(std::as_bytes(std::span(bytes)), memory);
    Histogram histogram(axis);
    const Report report = engine.fill(histogram, {placed.data(), bytes.size()},
                                      {.split = Split::fixed(0), .devices = {{0, 0}}});
    ASSERT_TRUE(same_slots(slots_of(histogram), wanted));
    ASSERT_EQ(report.workers.size(), 2);
    EXPECT_GT(std::min(report.workers[0].samples, report.workers[1].samples), 0);
  }
}

TEST_F(GpuAtScale, EveryWayThatAutoTriesOnLargeInputIsExact) {
  const PinnedBuffer starts_a_context(1);
  const std::vector<std::uint8_t> tile = random_bytes(1'000'003);
  constexpr std::uint64_t tiles = 600;
  std::vector<std::uint8_t> bytes;
  while (bytes.size() < tiles * tile.size()) bytes.insert(bytes.end(), tile.begin(), tile.end());
  const Axis axis = Axis::integer(256, 0, 256);
  Slots wanted = count_by_rule(axis, samples(tile));
  for (std::uint64_t& count : wanted) count *= tiles;
  for (const Memory memory : {Memory::pageable, Memory::pinned}) {
    const Placed placed(std::as_bytes(std::span(bytes)), memory);
    std::uint64_t by_gpu = 0;
    for (int run = 0; run < 20; ++run) {
      Histogram histogram(axis);
      by_gpu += engine.fill(histogram, {placed.data(), bytes.size()}).samples(Processor::gpu);
      ASSERT_TRUE(same_slots(slots_of(histogram), wanted)) << run;
    }
    EXPECT_GT(by_gpu, 0);
  }
}

TEST_F(GpuAtScale, TheMostBinsOnBothSides) {
  const std::vector<std::uint32_t> values{0, 5, 5, max_bins - 1, max_bins, 5};
  Histogram histogram(Axis::integer(max_bins, 0, max_bins));
  const Report report = engine.fill(histogram, samples(values), {.split = Split::fixed(0.5)});
  EXPECT_EQ(report.worklist, Worklist::host);
  EXPECT_EQ(histogram.counts()[5], 3);
  EXPECT_EQ(histogram.counts().back(), 1);
  EXPECT_EQ(histogram.overflow(), 1);
  EXPECT_EQ(histogram.samples(), values.size());
}

TEST_F(GpuAtScale, TwoEnginesCountOnePageableArrayAtOnce) {
  const std::vector<std::uint8_t> bytes = random_bytes(20 << 20);
  const Axis axis = Axis::integer(256, 0, 256);
  const Slots wanted = count_by_rule(axis, samples(bytes));
  const auto fill_often = [&] {
    Engine own;
    for (int run = 0; run < 30; ++run) {
      Histogram histogram(axis);
      own.fill(histogram, samples(bytes),
               {.split = run % 2 == 0 ? Split::fixed(0.5) : Split::automatic()});
      EXPECT_TRUE(same_slots(slots_of(histogram), wanted));
    }
  };
  const std::jthread other(fill_often);
  fill_often();
}

TEST_F(GpuAtScale, AnInterruptionStopsBlocksThatWouldRunForMinutes) {
  const PinnedBuffer zeros(std::size_t{2} << 30);
  for (const auto& [worklist, policy] : {std::pair(Worklist::shared, "adaptive"),
                                         {Worklist::shared, "static"},
                                         {Worklist::host, "adaptive"}}) {
    Histogram histogram(Axis::integer(2, 0, 2));
    int polls = 0;
    const Options one_slow_thread{.split = Split::dynamic(),
                                  .threads = 0,
                                  .worklist = worklist,
                                  .blocks = 1,
                                  .block_threads = 1,
                                  .should_stop = [&] { return ++polls > 1000; },
                                  .policy = policy};
    EXPECT_THROW(engine.fill(histogram, {zeros.data(), zeros.size()}, one_slow_thread),
                 Interrupted);
    EXPECT_EQ(histogram.samples(), 0);
    engine.fill(histogram, {zeros.data(), 1 << 20}, {.split = Split::dynamic(), .threads = 0});
    EXPECT_THAT(histogram.counts(), ElementsAre(1 << 20, 0));
  }
}

TEST_F(Gpu, DeviceMemoryThatEndsTooSoonIsRefused) {
  const Placed placed(std::vector<std::byte>(1000), Memory::device);
  Histogram histogram(Axis::integer(2, 0, 2));
  EXPECT_THROW(engine.fill(histogram, {placed.data(), std::uint64_t{1} << 32}), InvalidArgument);
  EXPECT_THROW(engine.fill(histogram, {placed.data(), 1000}, {.split = Split::fixed(0.5)}),
               InvalidArgument);
}

}  // namespace
}  // namespace cohist::test
