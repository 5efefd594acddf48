// A caller's own work on the worklist, with threads standing in for GPU blocks. The package test
// runs the example, which has a real kernel.
#include <gmock/gmock.h>

#include <atomic>
#include <future>
#include <thread>

#include "support/partitioner/partitioned_run.hpp"
#include "tests/harness/thread_grid.hpp"
#include "tests/harness/trial.hpp"

namespace cohist::test {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;
using testing::ThrowsMessage;
using worklist::Range;

worklist::ThreadFunction looping(const std::function<void(Range)>& work) {
  return [work](worklist::ThreadWork& thread) {
    for (Range items = thread.next(); !items.empty(); items = thread.next()) work(items);
  };
}

class Partitioner : public testing::Test {
 protected:
  Report run(std::uint64_t items, const worklist::ThreadFunction& on_thread,
             const worklist::LaunchFunction& launch, const worklist::Options& options = {}) {
    return support::PartitionedRun(resources, items, on_thread, launch, options).execute();
  }

  /// What a kernel does with BlockWork, whose first member is its setup.
  worklist::LaunchFunction launching(const std::function<void(Range)>& work) {
    return [this, work](const worklist::Launch& launch) {
      EXPECT_EQ(launch.resumes, watchdog > 0ms && launches > 0);
      ++launches;
      kernel = std::async(
          std::launch::async, [work, blocks = launch.blocks,
                               setup = reinterpret_cast<const support::BlockSetup&>(launch.work)] {
            ThreadGrid::run_blocks(
                setup, blocks,
                [&](unsigned /*block*/, const std::byte* /*staged*/, Range items) { work(items); });
          });
    };
  }

  std::chrono::milliseconds watchdog{0};
  int launches = 0;
  std::future<void> kernel;
  support::PartitionerResources resources{
      .gpu = std::make_unique<ThreadGrid>(ThreadGrid::Hooks{
          .is_idle =
              [this] {
                return !kernel.valid() || kernel.wait_for(0s) == std::future_status::ready;
              },
          .drain = [this] { kernel = {}; },
          .watchdog = [this] { return watchdog; }})};
  std::function<void(Range)> nothing = [](Range /*items*/) {};
};

TEST_F(Partitioner, HandsOutEachItemOnceUnderEverySplitAndPolicy) {
  const std::vector<std::string> names = policies();
  for (std::uint64_t seed = 0; seed < trial_count(400); ++seed) {
    Dice dice(seed);
    worklist::Options options{
        .split = dice.pick({Split::dynamic(), Split::automatic(), Split::fixed(0), Split::fixed(1),
                            Split::fixed(dice.fraction())}),
        .threads = dice.pick({1U, 2U, 5U}),
        .policy = names[dice.one_in(2) ? 0 : dice.below(names.size())]};
    if (dice.one_in(2)) options.blocks = dice.pick({1U, 4U});
    if (dice.one_in(2)) options.chunk_items = dice.pick<std::uint64_t>({1, 7, ~std::uint64_t{0}});
    // Not atomic, so that ThreadSanitizer also sees an item that two workers got.
    std::vector<int> visits(dice.below(dice.pick<std::uint64_t>({4, 5000})));
    const auto visit = [&visits, slow = 1 + dice.below(500)](Range items) {
      for (std::uint64_t item = items.begin; item < items.end; ++item) ++visits.at(item);
      if (items.begin % 500 == slow) std::this_thread::sleep_for(50us);
    };
    const Report report = run(visits.size(), looping(visit), launching(visit), options);
    ASSERT_THAT(visits, testing::Each(1)) << seed;
    if (options.split.kind() == Split::Kind::fixed) {
      EXPECT_EQ(report.samples(Processor::cpu),
                std::round(options.split.alpha() * static_cast<double>(visits.size())));
    }
  }
}

TEST_F(Partitioner, GivesEachWorkersAccount) {
  std::array<std::uint64_t, 3> done{};
  const auto on_thread = [&](worklist::ThreadWork& work) {
    for (Range items = work.next(); !items.empty(); items = work.next())
      done.at(work.index()) += items.size();
  };
  const Report report =
      run(1000, on_thread, launching(nothing),
          {.split = Split::fixed(0.3), .threads = 3, .chunk_items = 10, .policy = "static"});
  EXPECT_THAT(done, testing::Each(100));
  ASSERT_EQ(report.workers.size(), 4);
  EXPECT_EQ(report.workers[2].samples, 100);
  EXPECT_EQ(report.workers[2].chunks, 10);
  EXPECT_EQ(report.workers[2].claims, 1);
  EXPECT_LE(report.workers[2].finish_seconds, report.seconds);
  EXPECT_EQ(report.workers[3].kind, Processor::gpu);
  EXPECT_EQ(report.workers[3].samples, 700);
  EXPECT_EQ(report.workers[3].claims, 3);
}

TEST_F(Partitioner, UnderAWatchdogBlocksPauseAndGoOnInAnotherLaunch) {
  watchdog = 40ms;  // so blocks pause after 10 ms
  for (const char* const policy : {"adaptive", "fixed", "static"}) {
    for (const Split split : {Split::fixed(0), Split::fixed(0.5), Split::dynamic()}) {
      std::vector<int> visits(400);
      const auto visit = [&](Range items) {
        for (std::uint64_t item = items.begin; item < items.end; ++item) ++visits.at(item);
        std::this_thread::sleep_for(items.size() * 500us);
      };
      launches = 0;
      run(visits.size(), looping(visit), launching(visit),
          {.split = split, .threads = 1, .policy = policy, .relaunches = true});
      EXPECT_THAT(visits, testing::Each(1)) << policy;
      EXPECT_GT(launches, 1) << policy;
    }
  }
}

TEST_F(Partitioner, AKernelIsLaunchedAgainOnlyIfItsCallerAllowsThat) {
  watchdog = 40ms;
  const auto slowly = [](Range items) { std::this_thread::sleep_for(items.size() * 1ms); };
  EXPECT_THAT([&] { run(400, {}, launching(slowly)); },
              ThrowsMessage<DeviceError>(HasSubstr("set Options::relaunches")));
  EXPECT_EQ(launches, 1);
}

TEST_F(Partitioner, BlocksThatAlwaysStartTooLateEndTheRun) {
  watchdog = 40ms;
  const auto one_after_another = [this](const worklist::Launch& launch) {
    const auto& setup = reinterpret_cast<const support::BlockSetup&>(launch.work);
    for (unsigned block = 0; block < launch.blocks; ++block) {
      support::BlockWorker worker(setup, block);
      while (!worker.next(setup).empty()) {
      }
      worker.finish(setup, launch.blocks);
      std::this_thread::sleep_for(watchdog / 2);
    }
  };
  worklist::Options options{.blocks = 2, .relaunches = true};
  EXPECT_EQ(run(10, {}, one_after_another, options).samples(Processor::gpu), 10);
  options.policy = "static";  // which keeps half for the late block
  EXPECT_THAT([&] { run(10, {}, one_after_another, options); },
              ThrowsMessage<DeviceError>(HasSubstr("use fewer")));
}

TEST_F(Partitioner, FewItemsAreHandedOutSingly) {
  std::atomic<std::uint64_t> longest = 0;
  const auto measure = [&](Range items) {
    longest = std::max<std::uint64_t>(longest, items.size());
  };
  run(24, {}, launching(measure), {.blocks = 4});
  EXPECT_EQ(longest, 1);
}

TEST_F(Partitioner, EitherSideWorksAlone) {
  EXPECT_EQ(run(999, {}, launching(nothing)).samples(Processor::gpu), 999);
  EXPECT_EQ(run(999, looping(nothing), {}).samples(Processor::cpu), 999);
}

TEST_F(Partitioner, AnExceptionStopsBothSidesAndTheNextRunIsWhole) {
  std::atomic<std::uint64_t> done = 0;
  const auto slowly = [&](Range items) {
    done += items.size();
    std::this_thread::sleep_for(1ms);
  };
  const auto fail = [](const auto& /*anything*/) { throw std::runtime_error("mine"); };
  const worklist::Options options{.threads = 2, .chunk_items = 1};
  EXPECT_THAT([&] { run(100'000, looping(fail), launching(slowly), options); },
              ThrowsMessage<std::runtime_error>("mine"));
  EXPECT_THAT([&] { run(100'000, looping(slowly), fail, options); },
              ThrowsMessage<std::runtime_error>("mine"));
  EXPECT_LT(done, 100'000);
  EXPECT_EQ(run(5000, looping(nothing), launching(nothing), options).workers.size(), 3);
}

TEST_F(Partitioner, AWorkerThatLeavesItemsUndoneIsAnError) {
  const auto once = [](worklist::ThreadWork& work) { (void)work.next(); };
  EXPECT_THAT([&] { run(10, once, {}, {.threads = 1, .chunk_items = 10}); },
              ThrowsMessage<Error>(HasSubstr("did 0 of 10 items")));
  const auto no_kernel = [](const worklist::Launch& /*launch*/) {};
  EXPECT_THAT([&] { run(10, looping(nothing), no_kernel, {.split = Split::fixed(0.4)}); },
              ThrowsMessage<Error>(HasSubstr("did 4 of 10 items")));
}

TEST_F(Partitioner, RefusesWhatCannotBeDone) {
  const auto refused = [&](const worklist::Options& options, const char* cause) {
    EXPECT_THAT([&] { run(10, looping(nothing), launching(nothing), options); },
                ThrowsMessage<InvalidArgument>(HasSubstr(cause)));
  };
  refused({.threads = 0, .blocks = 0}, "nobody would work");
  refused({.split = Split::fixed(0.5), .threads = 0}, "gives the CPU a share");
  refused({.split = Split::fixed(0.5), .blocks = 0}, "gives the GPU a share");
  refused({.threads = 1025}, "at most 1024");
  refused({.chunk_items = 0}, "at least one item");
  refused({.policy = "guided:k=0"}, "k must be");
  EXPECT_THROW(run(~std::uint64_t{0}, looping(nothing), {}), InvalidArgument);
}

TEST_F(Partitioner, WithoutItsGpuOnlyADynamicSplitRuns) {
  worklist::Partitioner partitioner(9999);
  EXPECT_FALSE(partitioner.has_gpu());
  const Report report = partitioner.run(100, looping(nothing), launching(nothing));
  EXPECT_EQ(report.samples(Processor::cpu), 100);
  EXPECT_THAT(report.note, HasSubstr("CPU alone"));
  EXPECT_THROW(
      partitioner.run(100, looping(nothing), launching(nothing), {.split = Split::fixed(0.5)}),
      DeviceError);
}

}  // namespace
}  // namespace cohist::test
