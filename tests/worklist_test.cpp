// The protocol alone, with threads standing in for GPU blocks.
#include <gmock/gmock.h>

#include <algorithm>
#include <atomic>
#include <functional>
#include <latch>
#include <thread>

#include "support/policy_choice.hpp"
#include "support/thread_pool.hpp"
#include "support/timekeeper.hpp"
#include "support/waiting.hpp"
#include "support/worklist/block_worker.hpp"
#include "support/worklist/sides.hpp"
#include "tests/harness/trial.hpp"

namespace cohist::test {
namespace {

using namespace std::chrono_literals;
using support::Division;
using support::Range;

struct Sides : support::Sides {
  explicit Sides(const Division& division) { lay_out(division); }
};

/// A list of so many chunks, for a worker on each side.
Division contested(std::uint64_t chunks, std::string_view policy = "adaptive") {
  return {
      .items = chunks, .policy = support::parse_policy(policy), .cpu_workers = 1, .gpu_workers = 1};
}

/// A worker, with the clock that times its claims.
struct Worker {
  Range next(std::uint64_t most = ~std::uint64_t{0}) {
    time.note(Activity::count);
    return claimer.next(side, time, most);
  }

  const support::Side& side;
  support::Claimer claimer{};
  support::Timekeeper time{support::nanoseconds()};
};

/// Takes ranges until there are none, now and then late or slowly.
void claim_all(Dice dice, const std::function<Range()>& next, std::vector<int>& claims) {
  if (dice.one_in(3)) std::this_thread::sleep_for(dice.below(500) * 1us);
  for (Range range = next(); !range.empty(); range = next()) {
    for (std::uint64_t item = range.begin; item < range.end; ++item) ++claims.at(item);
    if (dice.one_in(40)) std::this_thread::sleep_for(20us);
  }
}

support::Terms any_terms(Dice& dice) {
  return {.first = 1 + dice.below(30),
          .grain = 1 + dice.below(5),
          .most = 1 + dice.below(60),
          .seconds = dice.pick({0.0F, 1e-6F, 1e-3F}),
          .extra = dice.below(20)};
}

TEST(Worklist, EveryPolicyHandsOutEachItemOnceToSlowAndLateWorkers) {
  std::vector<std::string_view> choices(support::policy_names.begin(), support::policy_names.end());
  choices.insert(choices.end(), {"guided:k=3:min=4", "hguided:power=1", "awf:k=1",
                                 "profile:prefix=0", "profile:prefix=1", "logfit:first=9:flat=1"});
  for (std::uint64_t seed = 0; seed < trial_count(750); ++seed) {
    Dice dice(seed);
    // Not atomic, so that ThreadSanitizer also sees an item that two workers got.
    std::vector<int> claims(dice.below(dice.pick<std::uint64_t>({30, 3000})));
    const std::string_view choice = seed % 2 == 0 ? "adaptive" : choices[seed / 2 % choices.size()];
    const std::uint64_t threads = dice.below(4);
    const std::uint64_t all = threads + dice.below(5) + (threads == 0 ? 1 : 0);
    const Sides sides({.items = claims.size(),
                       .chunk_items = 1 + dice.below(9),
                       .policy = support::parse_policy(choice),
                       .cpu_workers = threads,
                       .gpu_workers = all - threads,
                       .cpu_terms = any_terms(dice),
                       .gpu_terms = any_terms(dice)});
    // The others make up for a worker that never comes, unless each has a fixed part.
    const std::uint64_t absent = all > 1 && choice != "static" ? dice.below(2 * all) : all;
    std::vector<std::jthread> workers;
    for (std::uint64_t index = 0; index < all; ++index) {
      const auto next = [worker = Worker{index < threads ? sides.cpu : sides.gpu},
                         most = 1 + dice.below(500)]() mutable { return worker.next(most); };
      if (index != absent)
        workers.emplace_back(claim_all, Dice(dice.bits()), next, std::ref(claims));
    }
    workers.clear();
    ASSERT_THAT(claims, testing::Each(1)) << seed << choice;
  }
}

TEST(Worklist, ThreadsClaimFromTheFrontAndTheGpuFromTheBackUntilTheyMeet) {
  const Sides sides(contested(20));
  EXPECT_EQ(sides.gpu.list.claim(5), (Range{15, 20}));
  EXPECT_EQ(sides.cpu.list.claim(7), (Range{0, 7}));
  EXPECT_EQ(sides.gpu.list.claim(1), (Range{14, 15}));
  EXPECT_EQ(std::pair(sides.cpu.list.left(), sides.gpu.list.left()), std::pair(7UL, 7UL));
  EXPECT_EQ(sides.cpu.list.claim(9), (Range{7, 14}));
  EXPECT_TRUE(sides.gpu.list.claim(1).empty());
  EXPECT_TRUE(sides.cpu.list.claim(1).empty());
  EXPECT_EQ(sides.cpu.list.left() + sides.gpu.list.left(), 0);
}

TEST(Worklist, TheFixedPolicyKeepsChaisSingleCounter) {
  const Sides sides(contested(20, "fixed"));
  EXPECT_EQ(sides.gpu.list.claim(1), (Range{0, 1}));
  EXPECT_EQ(sides.cpu.list.claim(1), (Range{1, 2}));
  EXPECT_EQ(sides.gpu.list.claim(1), (Range{2, 3}));
}

TEST(Worklist, ATimedPolicyIsToldEachSidesRate) {
  const Sides sides(contested(1000, "hguided:min=10"));
  const support::Stopwatch clock;
  Worker worker{sides.cpu};
  EXPECT_EQ(worker.next(7).size(), 7);
  std::this_thread::sleep_for(2ms);
  EXPECT_EQ(worker.next(7).size(), 3);
  EXPECT_EQ(sides.cpu.own->pace(1).rate, 0);
  EXPECT_EQ(worker.next(99).size(), 10);  // the GPU has no rate yet
  const support::SidePace pace = sides.cpu.own->pace(1);
  EXPECT_EQ(pace.last_chunks, 10);
  EXPECT_GE(pace.rate, 10 / clock.seconds());
  EXPECT_LE(pace.rate, 10 / 0.002);

  sides.gpu.meter->add(30, 1'000'000, *sides.gpu.own);
  sides.gpu.meter->add(10, 3'000'000, *sides.gpu.own);
  EXPECT_FLOAT_EQ(sides.cpu.other->pace(1).rate, 10'000);
}

TEST(Timekeeper, BlendsAMillionShortStretchesButKeepsAStall) {
  std::vector<support::Interval> log(8192);
  std::uint64_t now = 0;
  support::Timekeeper time(now, log.data(), 8192);
  for (int turn = 0; turn < 1'000'000; ++turn) {
    time.note_at(now += turn == 500'000 ? 3'000'000 : 100, Activity::claim);
    time.note_at(now += 300, Activity::count, 2);
  }
  log.resize(time.close_log());
  EXPECT_EQ(time.busy(), 300'000'000);
  EXPECT_EQ(time.busy() + time.waiting(), now);
  EXPECT_LT(log.size(), 1200);
  std::uint64_t items = 0;
  for (const support::Interval& interval : log) items += interval.items;
  EXPECT_EQ(items, 2'000'000);
  std::erase_if(log, [](const support::Interval& interval) {
    return interval.activity != Activity::claim || interval.length() < 1000;
  });
  ASSERT_EQ(log.size(), 1);
  EXPECT_EQ(log.front().length(), 3'000'000);
}

TEST(Timekeeper, AFullLogStillReachesTheEnd) {
  std::vector<support::Interval> log(2);
  support::Timekeeper time(0, log.data(), 2);
  for (std::uint64_t second = 1; second <= 9; ++second)
    time.note_at(second * 1'000'000'000, Activity::count, 1);
  ASSERT_EQ(time.close_log(), 2);
  EXPECT_EQ(std::pair(log[1].end, log[1].items), std::pair(9'000'000'000UL, 8UL));
}

TEST(Worklist, SizesPassTwoToThe32) {
  Division division = contested((std::uint64_t{1} << 41) + 1);
  division.chunk_items = 2;
  const Sides sides(division);
  EXPECT_EQ(sides.cpu.list.items(sides.cpu.list.claim(std::uint64_t{1} << 39)).size(),
            std::uint64_t{1} << 40);
  EXPECT_EQ(sides.gpu.list.items(sides.gpu.list.claim(1)).size(), 1);
  EXPECT_EQ(sides.gpu.list.items(sides.gpu.list.claim(~std::uint64_t{0})).size(),
            std::uint64_t{1} << 40);
  EXPECT_TRUE(sides.cpu.list.claim(7).empty());
}

TEST(Worklist, WorkersKeepNothingIfABlockFailsInTheMiddleOfAClaim) {
  std::uint64_t front = 0;
  std::uint64_t back = 4;
  std::uint64_t verdict = 0;
  support::BackQueue queue;
  queue.asked.store(4);
  queue.granted.store(std::uint64_t{1} << 62);  // under way
  const support::TwoEnds<> ends{10, &front, &back, 0, &verdict, &queue, 1'000'000};
  EXPECT_EQ(ends.claim_front(5), (Range{0, 5}));
  EXPECT_TRUE(ends.claim_front(5).empty());
  EXPECT_TRUE(ends.claim_back(1).empty());
}

TEST(Worklist, ACancelledBlockGetsNothingMore) {
  support::GridState grid;
  const Sides sides(contested(100));
  const support::BlockSetup setup{&grid, sides.gpu};
  support::BlockWorker worker(setup, 0);
  EXPECT_EQ(worker.next(setup).size(), 1);
  grid.cancelled.store(1);
  EXPECT_TRUE(worker.next(setup).empty());
}

TEST(Worklist, ABlockWhoseInputIsNeverStagedSaysSo) {
  support::StagingRing::Headers headers;
  support::Notices notices;
  support::GridState grid;
  std::array<std::uint64_t, 2> counters{};
  support::Sides sides;
  sides.lay_out(contested(100), {.front = &counters.front(),
                                 .back = &counters.back(),
                                 .notices = &notices,
                                 .gpu_state = &grid.side,
                                 .gpu_patience = 1'000'000});
  support::GridAccount account;
  std::byte buffer{};
  const support::BlockSetup setup{&grid, sides.gpu, {headers.data(), &buffer, 1}, &account};
  support::BlockWorker worker(setup, 0);
  EXPECT_TRUE(worker.next(setup).empty());
  EXPECT_EQ(headers.front().items, (Range{99, 100}));
  worker.finish(setup, 1);
  EXPECT_TRUE(account.stalled);
}

TEST(ThreadPool, RunsEachTaskOnceAndTheFirstOnTheCaller) {
  support::ThreadPool pool;
  for (unsigned run = 0; run < 300; ++run) {
    std::vector<int> runs(1 + run % 7);
    std::thread::id first;
    pool.run(static_cast<unsigned>(runs.size()), [&](unsigned index) {
      ++runs.at(index);
      if (index == 0) first = std::this_thread::get_id();
    });
    ASSERT_THAT(runs, testing::Each(1));
    ASSERT_EQ(first, std::this_thread::get_id());
  }
}

TEST(ThreadPool, SleepingThreadsAllWake) {
  support::ThreadPool pool;
  for (int run = 0; run < 3; ++run) {
    std::latch together(9);
    pool.run(9, [&](unsigned) { together.arrive_and_wait(); });
    EXPECT_TRUE(together.try_wait());
    std::this_thread::sleep_for(5ms);
  }
}

TEST(ThreadPool, AFailingTaskStopsTheOthers) {
  support::ThreadPool pool;
  const auto task = [&](unsigned index) {
    if (index == 2) throw std::bad_alloc();
    while (!pool.failed()) std::this_thread::yield();
  };
  EXPECT_THROW(pool.run(4, task), std::bad_alloc);
  EXPECT_FALSE(pool.failed());
}

}  // namespace
}  // namespace cohist::test
