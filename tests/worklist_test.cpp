// The protocol alone, with threads standing in for GPU blocks.
#include <gmock/gmock.h>

#include <algorithm>
#include <atomic>
#include <deque>
#include <functional>
#include <latch>
#include <thread>

#include "support/policy_choice.hpp"
#include "support/thread_pool.hpp"
#include "support/timekeeper.hpp"
#include "support/waiting.hpp"
#include "support/worklist/block_worker.hpp"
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
      : gpu{{counter, items, chunk_items}, terms, &gpu_progress, &cpu_progress},
        cpu{gpu.list, terms, &cpu_progress, &gpu_progress} {
    cpu.terms.finishes = true;
  }

  /// Makes the counter a moving one.
  void move_over(std::uint32_t page_count) {
    pages.resize(page_count * support::page_words);
    location.start(page_count);
    gpu.list = {{pages.data(), location, true}, gpu.list.all_items(), gpu.list.chunk_items()};
    cpu.list = {{pages.data(), location, false}, gpu.list.all_items(), gpu.list.chunk_items()};
  }

  support::CounterLocation location;
  std::vector<std::uint64_t> pages;
  std::uint64_t counter = 0;
  support::SideProgress gpu_progress;
  support::SideProgress cpu_progress;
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

std::function<Range()> leasing(LeaseBook& book, const support::Side& side, std::uint64_t most) {
  return [&book, &side, most, cursor = LeaseBook::Cursor()]() mutable {
    return book.take(side, cursor, most);
  };
}

std::function<Range()> shrinking(const support::Side& side) {
  return
      [&side, claimer = support::Claimer()]() mutable { return claimer.shrinking(side, 8, 1, 4); };
}

TEST(Worklist, EveryItemIsClaimedExactlyOnceBySlowAndLateWorkers) {
  for (std::uint64_t seed = 0; seed < trial_count(300); ++seed) {
    Dice dice(seed);
    const Range items{dice.below(5), 5 + dice.below(5000)};
    const std::uint64_t threads = dice.below(4);
    const std::uint64_t blocks = dice.below(5) + (threads == 0 ? 1 : 0);
    Sides sides(items, 1 + dice.below(9),
                {1 + dice.below(30), 1 + dice.below(60), 1 + dice.below(5)});
    sides.move_over(dice.pick({1U, 2U, 200U}));
    sides.gpu.terms.alone = sides.gpu.terms.finishes = threads == 0;
    std::vector all(blocks, leasing(sides.gpu_book, sides.gpu, 1 + dice.below(12)));
    all.insert(all.end(), threads,
               dice.one_in(3) ? shrinking(sides.cpu) : leasing(sides.cpu_book, sides.cpu, 9));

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

TEST(Worklist, EveryPolicyHandsOutEachItemOnce) {
  std::vector<std::string_view> choices(support::policy_names.begin(), support::policy_names.end());
  choices.insert(choices.end(), {"guided:k=3:min=4", "hguided:power=1", "awf:k=1",
                                 "profile:prefix=0", "profile:prefix=1", "logfit:first=9:flat=1"});
  for (std::uint64_t seed = 0; seed < trial_count(450); ++seed) {
    Dice dice(seed);
    std::vector<int> claims(dice.below(3000));
    Sides sides({0, claims.size()}, 1 + dice.below(9), {});
    sides.move_over(dice.pick({1U, 2U, 200U}));
    const std::string_view choice = choices[seed % choices.size()];
    sides.cpu.policy = sides.gpu.policy = support::parse_policy(choice);
    const std::uint64_t threads = dice.below(4);
    sides.cpu.workers = sides.gpu.other_workers = threads;
    sides.gpu.workers = sides.cpu.other_workers = dice.below(4) + (threads == 0 ? 1 : 0);
    // The others make up for a worker that never comes, unless each has a fixed part.
    const std::uint64_t all = threads + sides.gpu.workers;
    const std::uint64_t absent = all > 1 && choice != "static" ? dice.below(2 * all) : all;
    std::array<support::PaceMeter, 2> meters;
    std::vector<std::jthread> workers;
    for (std::uint64_t index = 0; index < all; ++index) {
      const bool for_gpu = index >= threads;
      const auto next = [&side = for_gpu ? sides.gpu : sides.cpu, &meter = meters[for_gpu ? 1 : 0],
                         most = 1 + dice.below(500),
                         claimer = support::Claimer(for_gpu)]() mutable {
        return claimer.by_policy(side, meter, most);
      };
      if (index != absent)
        workers.emplace_back(claim_all, Dice(dice.bits()), next, std::ref(claims));
    }
    workers.clear();
    ASSERT_THAT(claims, testing::Each(1)) << seed << choice;
  }
}

TEST(Worklist, ATimedPolicyIsToldEachSidesRate) {
  Sides sides({0, 1000}, 1, {});
  sides.cpu.policy = support::parse_policy("hguided:min=10");
  sides.cpu.other_workers = 1;
  support::PaceMeter meter;
  support::Claimer claimer;
  const support::Stopwatch clock;
  EXPECT_EQ(claimer.by_policy(sides.cpu, meter, 7).size(), 7);
  std::this_thread::sleep_for(2ms);
  EXPECT_EQ(claimer.by_policy(sides.cpu, meter, 7).size(), 3);
  EXPECT_EQ(sides.cpu_progress.pace(1).rate, 0);
  EXPECT_EQ(claimer.by_policy(sides.cpu, meter, 99).size(), 10);  // the GPU has no rate yet
  const support::SidePace pace = sides.cpu_progress.pace(1);
  EXPECT_EQ(pace.last_chunks, 10);
  EXPECT_GE(pace.rate, 10 / clock.seconds());
  EXPECT_LE(pace.rate, 10 / 0.002);

  support::PaceMeter gpu_meter;
  gpu_meter.add(30, 1'000'000, sides.gpu_progress);
  gpu_meter.add(10, 3'000'000, sides.gpu_progress);
  EXPECT_FLOAT_EQ(sides.gpu_progress.pace(1).rate, 10'000);
}

TEST(Worklist, AThreadsClaimMovesTheCounterAndABlocksDoesNot) {
  Sides sides({0, 100}, 1, {});
  sides.move_over(3);
  EXPECT_EQ(sides.gpu.list.claim(5), (Range{0, 5}));
  EXPECT_EQ(sides.location.pages_used(), 1);
  EXPECT_EQ(sides.cpu.list.claim(7), (Range{5, 12}));
  EXPECT_EQ(sides.gpu.list.claim(1), (Range{12, 13}));
  EXPECT_EQ(sides.pages[support::page_words], 1);
  EXPECT_EQ(sides.cpu.list.claim(2), (Range{13, 15}));
  EXPECT_EQ(sides.cpu.list.claim(3), (Range{15, 18}));
  EXPECT_EQ(sides.gpu.list.position(), 18);
  EXPECT_EQ(sides.location.pages_used(), 3);
}

TEST(Worklist, TheLastLeaseThatABookCanHoldTakesAllThatIsLeft) {
  Sides sides({0, 1000}, 1, {.most = 2});
  LeaseBook::Cursor cursor;
  std::uint64_t items = 0;
  while (!sides.cpu_book.take(sides.cpu, cursor).empty()) ++items;
  EXPECT_EQ(items, 1000);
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
  std::uint64_t counter = 0;
  const ChunkList list(counter, {0, (std::uint64_t{1} << 40) + 1}, 2);
  EXPECT_EQ(list.items(list.claim(std::uint64_t{1} << 39)).size(), std::uint64_t{1} << 40);
  EXPECT_EQ(list.items(list.claim(7)).size(), 1);
  EXPECT_TRUE(list.claim(7).empty());
}

TEST(Worklist, ACancelledBookGivesNothing) {
  Sides sides({0, 100}, 1, {.first = 10});
  LeaseBook::Cursor cursor;
  EXPECT_EQ(sides.gpu_book.take(sides.gpu, cursor).size(), 1);
  sides.gpu_book.cancelled.store(1);
  EXPECT_TRUE(sides.gpu_book.take(sides.gpu, cursor).empty());
}

TEST(Worklist, ABlockOutOfPatienceSaysSo) {
  Sides sides({0, 100}, 1, {});
  sides.move_over(2);
  sides.gpu.patience = 1000;
  sides.location.head = 1;  // a thread is taking the page, so whichever block claims is held up
  std::atomic<int> returned = 0;
  const auto block = [&] {
    LeaseBook::Cursor cursor;
    std::ignore = sides.gpu_book.take(sides.gpu, cursor);
    ++returned;
  };
  const std::jthread one(block);
  const std::jthread other(block);
  support::wait_until([&] { return returned > 0; });
  EXPECT_EQ(sides.gpu_book.stalled.load(), 1);
  support::system_release(sides.location.head, 0);
}

TEST(Worklist, ABlockWhoseInputIsNeverStagedSaysSo) {
  Sides sides({0, 100}, 1, {});
  sides.gpu.patience = 1000;
  support::GridState grid;
  support::GridAccount account;
  support::StagingRing::Headers headers;
  std::byte buffer{};
  const support::BlockSetup setup{&grid, sides.gpu, {headers.data(), &buffer, 1}, &account};
  support::BlockWorker worker(setup, 0);
  EXPECT_TRUE(worker.next(setup).empty());
  EXPECT_EQ(headers.front().items, (Range{0, 1}));
  worker.finish(setup, 1);
  EXPECT_TRUE(account.stalled);
}

TEST(Worklist, FewLeasesLetBothSidesFinishTogetherAtAnyPace) {
  for (const double gpu_share : {0.07, 0.3, 0.5, 0.7, 0.93}) {
    constexpr std::uint64_t chunks = 8192;
    Sides sides({0, chunks}, 1, {.first = 384, .lookahead = 1024, .least = 32});
    LeaseBook::Cursor gpu_cursor;
    LeaseBook::Cursor cpu_cursor;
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
    EXPECT_LE(sides.gpu_book.leases() + sides.cpu_book.leases(), 14) << gpu_share;
  }
}

/// When a GPU whose host keeps two leases queued ends, beside 16 threads that claim in step. Time
/// is in chunks of the GPU's, and together the threads count at `cpu_pace`, and then `merge`.
double end_of_hosted_run(std::uint64_t chunks, double cpu_pace, double cpu_start,
                         std::uint64_t merge = 0) {
  constexpr std::uint64_t claims_of_threads = 16 * 32;
  std::uint64_t counter = 0;
  const ChunkList list(counter, {0, chunks}, 1);
  support::LeasePacer pacer;
  std::deque<std::pair<double, std::uint64_t>> queue;  // when a lease ends, and its size
  double cpu_free = cpu_start;
  double gpu_free = 0;
  std::uint64_t gpu_done = 0;
  for (double now = 0; list.position() < chunks; ++now) {
    for (; !queue.empty() && queue.front().first <= now; queue.pop_front())
      gpu_done += queue.front().second;
    if (queue.size() < 2) {
      const std::uint64_t size =
          pacer
              .claim(list, list.position(),
                     {.first = 128, .lookahead = 128, .least = 8, .overrun = merge},
                     {gpu_done, list.position() - pacer.granted()})
              .size();
      if (size > 0)
        queue.emplace_back(gpu_free = std::max(gpu_free, now) + static_cast<double>(size), size);
    }
    if (now < cpu_free) continue;
    const std::uint64_t wanted =
        std::clamp<std::uint64_t>((chunks - list.position()) / 6, 16, claims_of_threads);
    cpu_free = now + static_cast<double>(list.claim(wanted).size()) / cpu_pace;
  }
  return std::max(cpu_free + static_cast<double>(merge), gpu_free);
}

TEST(Worklist, ThreadsThatClaimInStepOrWakeLateDoNotMisleadTheHost) {
  for (std::uint64_t chunks = 2000; chunks < 70'000; chunks += chunks / 4) {
    for (const double cpu_pace : {0.3, 1.3, 2.0}) {
      for (const double cpu_start : {0.0, 200.0}) {
        const double ideal = (static_cast<double>(chunks) + cpu_start * cpu_pace) / (1 + cpu_pace);
        EXPECT_LT(end_of_hosted_run(chunks, cpu_pace, cpu_start), 1.08 * ideal)
            << chunks << " " << cpu_pace << " " << cpu_start;
      }
    }
  }
}

TEST(Worklist, TheGpuCountsWhileThreadsMergeTheirTables) {
  for (const double cpu_pace : {0.3, 1.3}) {
    const double ideal = (16'000 + 3000 * cpu_pace) / (1 + cpu_pace);
    EXPECT_LT(end_of_hosted_run(16'000, cpu_pace, 0, 3000), 1.03 * ideal) << cpu_pace;
  }
}

TEST(Worklist, ASideThatStartsFirstLeavesMostOfTheList) {
  Sides sides({0, 8192}, 1, {.first = 384, .lookahead = 1024, .least = 32});
  LeaseBook::Cursor cursor;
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
