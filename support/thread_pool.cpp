#include "support/thread_pool.hpp"

#include <algorithm>
#include <string>
#include <utility>

#include "support/pages.hpp"
#include "support/waiting.hpp"

namespace cohist::support {
namespace {

// Waking 15 sleeping cores of a virtual machine took 500 us. Threads stay up for longer than that,
// or each run would put the first to sleep while it waits for the last.
constexpr double linger_seconds = 1e-3;

// A task that ends this long after another may have lost its core to some other process.
constexpr double straggler_seconds = 100e-6;

/// The system moves a thread that waits for a core only to an idle one, and a core that yields is
/// not idle.
void offer_core() {
  std::this_thread::sleep_for(std::chrono::microseconds(20));
}

/// In a library that is loaded late, such as a Python module, a thread gets the storage for its
/// exceptions when it first throws. If that is because memory has run out, the process aborts.
void allocate_exception_state() {
  [[maybe_unused]] const volatile int in_flight = std::uncaught_exceptions();
}

}  // namespace

ThreadPool::~ThreadPool() {
  {
    const std::lock_guard lock(mutex_);
    closing_ = true;
  }
  wake_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

unsigned ThreadPool::reserve(unsigned tasks) {
  if (threads_.size() + 1 >= tasks) return tasks;
  allocate_exception_state();
  try {
    const std::lock_guard lock(mutex_);
    while (threads_.size() + 1 < tasks) {
      // Each thread in turn gives back some address space, and so finds room for its state.
      threads_.emplace_back([this, room = Pages(256 << 10)]() mutable {
        std::unique_lock turn(mutex_);
        room = {};
        allocate_exception_state();
        ++started_;
        turn.unlock();
        serve();
      });
    }
  } catch (const std::system_error& error) {
    why_no_more_ = error.code();
  } catch (const std::bad_alloc&) {
    why_no_more_ = std::make_error_code(std::errc::not_enough_memory);
  }
  wait_until([this] { return started_ == threads_.size(); });
  return static_cast<unsigned>(threads_.size()) + 1;
}

void ThreadPool::require(unsigned tasks) {
  const unsigned available = reserve(tasks);
  if (available == tasks) return;
  throw std::system_error(why_no_more_, "only " + std::to_string(available) + " of " +
                                            std::to_string(tasks) +
                                            " threads could be started; ask for fewer threads");
}

void ThreadPool::run(unsigned tasks, const Task& task, const std::function<void()>& while_waiting) {
  if (tasks > 1) {
    reserve(tasks);
    is_running_ = true;
    task_ = &task;
    tasks_ = tasks;
    unfinished_ = tasks - 1;
    unclaimed_ = tasks - 1;
    std::unique_lock lock(mutex_);
    const auto awake = static_cast<unsigned>(threads_.size()) - sleepers_;
    wanted_ = tasks - 1 - std::min(awake, tasks - 1);
    const bool must_wake = wanted_ > 0;
    lock.unlock();
    if (must_wake) wake_.notify_one();
  }
  try {
    task(0);
  } catch (...) {
    keep_exception();
  }
  while (run_one_task()) {
  }
  // Polling is part of the spin, or a GPU that has finished would be seen microseconds late.
  const auto check_and_poll = [&] {
    if (unfinished_ == 0) return true;
    try {
      if (while_waiting && !failed()) while_waiting();
    } catch (...) {
      keep_exception();
    }
    return false;
  };
  for (const Stopwatch waited; !spin_briefly(check_and_poll);)
    waited.seconds() < straggler_seconds ? std::this_thread::yield() : offer_core();
  is_running_ = false;
  if (failed_.exchange(false)) std::rethrow_exception(std::exchange(exception_, nullptr));
}

void ThreadPool::serve() {
  do {
    bool awaits_others = false;
    for (Stopwatch idle; !closing_ && idle.seconds() < linger_seconds;) {
      for (; spin_briefly([this] { return run_one_task(); }); idle = {}) awaits_others = true;
      awaits_others = awaits_others && is_running_;
      awaits_others&& idle.seconds() > straggler_seconds ? offer_core() : std::this_thread::yield();
    }
  } while (sleep_until_wanted());
}

bool ThreadPool::sleep_until_wanted() {
  std::unique_lock lock(mutex_);
  ++sleepers_;
  wake_.wait(lock, [this] { return closing_ || wanted_ > 0 || unclaimed_ > 0; });
  --sleepers_;
  if (closing_) return false;
  wanted_ -= std::min(wanted_, 1U);
  const unsigned more = wanted_;
  lock.unlock();
  // Each thread wakes two more, which spreads the cost of the system calls. It does so before it
  // takes a task, so that no run waits for that.
  for (unsigned woken = 0; woken < std::min(more, 2U); ++woken) wake_.notify_one();
  return true;
}

bool ThreadPool::run_one_task() {
  unsigned left = unclaimed_;
  while (left > 0 && !unclaimed_.compare_exchange_weak(left, left - 1)) {
  }
  if (left == 0) return false;
  try {
    (*task_)(tasks_ - left);
  } catch (...) {
    keep_exception();
  }
  --unfinished_;
  return true;
}

void ThreadPool::keep_exception() {
  if (!failed_.exchange(true)) exception_ = std::current_exception();
}

}  // namespace cohist::support
