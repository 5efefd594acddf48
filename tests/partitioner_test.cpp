// A caller's own work on the worklist, with threads standing in for GPU blocks. The package test
// runs the example, which has a real kernel.
#include <gmock/gmock.h>

#include <atomic>
#include <thread>

#include "support/partitioner/partitioned_run.hpp"
#include "tests/harness/trial.hpp"

namespace cohist::test {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;
using testing::ThrowsMessage;
using worklist::Range;

class ThreadsAsBlocks final : public support::KernelHost {
 public:
  support::SharedMemory shared_memory() override { return {managed_, control_.get()}; }
  void arm_pages(std::uint64_t* pages, std::uint32_t page_count) override {
    std::fill_n(pages, page_count * support::page_words, 0);
  }
  void wait_for_arming() override {}
  [[nodiscard]] unsigned multiprocessors() const override { return 3; }

  void start(const support::Side& side, const Launcher& launch) override {
    grid_ = {};
    account_ = {};
    setup_ = {.grid = &grid_, .side = side, .account = &account_};
    launch(&setup_, nullptr);
  }

  /// What a kernel does with BlockWork.
  void launch(unsigned blocks, const std::function<void(Range)>& work) {
    while (blocks_.size() < blocks) {
      blocks_.emplace_back([this, blocks, work] {
        support::BlockWorker worker(setup_, 0);
        for (Range items = worker.next(setup_); !items.empty(); items = worker.next(setup_))
          work(items);
        worker.finish(setup_, blocks);
      });
    }
  }

  Outcome wait() override {
    blocks_.clear();
    return {account_, 1};
  }

  void abandon() noexcept override {
    grid_.book.cancelled.store(1);
    blocks_.clear();
  }

 private:
  std::vector<std::uint64_t> managed_ = std::vector<std::uint64_t>(1 << 19, 99);
  std::unique_ptr<support::ControlBlock> control_ = std::make_unique<support::ControlBlock>();
  support::GridState grid_;
  support::GridAccount account_;
  support::BlockSetup setup_;
  std::vector<std::jthread> blocks_;
};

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

  worklist::LaunchFunction launching(const std::function<void(Range)>& work) const {
    return [this, work](const worklist::Launch& launch) {
      static_cast<ThreadsAsBlocks&>(*resources.gpu).launch(launch.blocks, work);
    };
  }

  support::PartitionerResources resources{.gpu = std::make_unique<ThreadsAsBlocks>()};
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
