// The protocol alone, with threads standing in for GPU blocks.
#include <gmock/gmock.h>

#include <algorithm>
#include <atomic>
#include <functional>
#include <latch>
#include <thread>

#include "support/lease_book.hpp"
#include "support/thread_pool.hpp"
#include "tests/harness/trial.hpp"

namespace cohist::test {
namespace {

using namespace std::chrono_literals;
using support::ChunkList;
using support::LeaseBook;
using support::LeaseTerms;
using support::Range;

/// Both sides of one list.
struct Sides {
  Sides(Range items, std::uint64_t chunk_items, LeaseTerms terms)
      : gpu{{counter, items, chunk_items}, terms, &gpu_status, &cpu_status},
        cpu{gpu.list, terms, &cpu_status, &gpu_status} {
    cpu.terms.finishes = true;
  }

  std::uint64_t counter = 0;
  support::Status gpu_status;
  support::Status cpu_status;
  support::Side gpu;
  support::Side cpu;
  LeaseBook gpu_book;
  LeaseBook cpu_book;
};

/// Takes ranges until there are none, now and then late or slowly.
void claim_all(Dice dice, const std::function<Range()>& next, std::vector<int>& claims) {
  if (dice.one_in(3)) std::this_thread::sleep_for(dice.below(500) * 1us);
  for (Range range = next(); !range.empty(); range = next()) {
    for (std::uint64_t item = range.begin; item < range.end; ++item) ++claims.at(item);
    if (dice.one_in(40)) std::this_thread::sleep_for(20us);
  }
}

std::function<Range()> leasing(LeaseBook& book, const support::Side& side) {
  return [&book, &side, cursor = std::uint32_t{0}]() mutable { return book.take(side, cursor); };
}

std::function<Range()> guided(const ChunkList& list) {
  return [claimer = support::GuidedClaimer(list, 8)]() mutable { return claimer.next(1, 4); };
}

TEST(Worklist, EveryItemIsClaimedExactlyOnceBySlowAndLateWorkers) {
  for (std::uint64_t seed = 0; seed < trial_count(300); ++seed) {
    Dice dice(seed);
    const Range items{dice.below(5), 5 + dice.below(5000)};
    const std::uint64_t threads = dice.below(4);
    const std::uint64_t blocks = dice.below(5) + (threads == 0 ? 1 : 0);
    Sides sides(items, 1 + dice.below(9),
                {1 + dice.below(30), 1 + dice.below(60), 1 + dice.below(5)});
    sides.gpu.terms.alone = sides.gpu.terms.finishes = threads == 0;
    std::vector all(blocks, leasing(sides.gpu_book, sides.gpu));
    all.insert(all.end(), threads,
               dice.one_in(3) ? guided(sides.cpu.list) : leasing(sides.cpu_book, sides.cpu));

    // Not atomic, so that ThreadSanitizer also sees an item that two workers got.
    std::vector<int> claims(items.end);
    std::vector<std::jthread> workers(all.size());
    std::ranges::transform(all, workers.begin(), [&](const auto& next) {
      return std::jthread(claim_all, Dice(dice.bits()), next, std::ref(claims));
    });
    workers.clear();

    std::vector<int> once(items.begin, 0);
    once.resize(items.end, 1);
    ASSERT_TRUE(claims == once) << seed;
  }
}

TEST(Worklist, SizesPassTwoToThe32) {
  std::uint64_t counter = 0;
  const ChunkList list(counter, {0, (std::uint64_t{1} << 40) + 1}, 2);
  EXPECT_EQ(list.items(list.claim(std::uint64_t{1} << 39)).size(), std::uint64_t{1} << 40);
  EXPECT_EQ(list.items(list.claim(7)).size(), 1);
  EXPECT_TRUE(list.claim(7).empty());
}

TEST(Worklist, ACancelledBookGivesNothing) {
  Sides sides({0, 100}, 1, {.first = 10});
  std::uint32_t cursor = 0;
  EXPECT_EQ(sides.gpu_book.take(sides.gpu, cursor).size(), 1);
  sides.gpu_book.cancelled.store(1);
  EXPECT_TRUE(sides.gpu_book.take(sides.gpu, cursor).empty());
}

TEST(Worklist, ABlockOutOfPatienceSaysSo) {
  Sides sides({0, 100}, 1, {});
  sides.gpu.patience = 0;
  std::uint32_t cursor = 0;
  EXPECT_TRUE(sides.gpu_book.take(sides.gpu, cursor).empty());
  EXPECT_EQ(sides.gpu_book.stalled.load(), 1);
}

TEST(Worklist, FewLeasesLetBothSidesFinishTogetherAtAnyPace) {
  for (const double gpu_share : {0.07, 0.3, 0.5, 0.7, 0.93}) {
    constexpr std::uint64_t chunks = 8192;
    Sides sides({0, chunks}, 1, {.first = 384, .lookahead = 1024, .least = 32});
    std::uint32_t gpu_cursor = 0;
    std::uint32_t cpu_cursor = 0;
    // Simulated clocks, on which a perfect split ends at `chunks`.
    double gpu_time = 0;
    double cpu_time = 0;
    for (bool gpu_busy = true, cpu_busy = true; gpu_busy || cpu_busy;) {
      if (gpu_busy && (gpu_time <= cpu_time || !cpu_busy)) {
        gpu_busy = !sides.gpu_book.take(sides.gpu, gpu_cursor).empty();
        gpu_time += 1 / gpu_share;
      } else {
        cpu_busy = !sides.cpu_book.take(sides.cpu, cpu_cursor).empty();
        cpu_time += 1 / (1 - gpu_share);
      }
    }
    EXPECT_LT(std::max(gpu_time, cpu_time), 1.02 * chunks) << gpu_share;
    EXPECT_LE(sides.gpu_book.leases() + sides.cpu_book.leases(), 10) << gpu_share;
  }
}

TEST(Worklist, ASideThatStartsFirstLeavesMostOfTheList) {
  Sides sides({0, 8192}, 1, {.first = 384, .lookahead = 1024, .least = 32});
  std::uint32_t cursor = 0;
  for (int chunk = 0; chunk < 384; ++chunk)
    ASSERT_EQ(sides.gpu_book.take(sides.gpu, cursor).size(), 1);
  EXPECT_LT(sides.counter, 8192 / 3);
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
