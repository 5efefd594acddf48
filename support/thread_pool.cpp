#include "support/thread_pool.hpp"

#include <algorithm>
#include <utility>

#include "support/waiting.hpp"

namespace cohist::support {
namespace {

// Waking 15 sleeping cores of a virtual machine took 500 us. Threads stay up for longer than that,
// or each run would put the first to sleep while it waits for the last.
constexpr double linger_seconds = 1e-3;

}  // namespace

ThreadPool::~ThreadPool() {
  {
    const std::lock_guard lock(mutex_);
    closing_ = true;
  }
  wake_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

void ThreadPool::run(unsigned tasks, const Task& task, const std::function<void()>& while_waiting) {
  if (tasks > 1) {
    while (threads_.size() < tasks - 1) threads_.emplace_back([this] { serve(); });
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
  wait_until([&] {
    if (unfinished_ == 0) return true;
    try {
      if (while_waiting && !failed()) while_waiting();
    } catch (...) {
      keep_exception();
    }
    return false;
  });
  if (failed_.exchange(false)) std::rethrow_exception(std::exchange(exception_, nullptr));
}

void ThreadPool::serve() {
  do {
    for (Stopwatch idle; !closing_ && idle.seconds() < linger_seconds; std::this_thread::yield()) {
      if (run_one_task()) idle = {};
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
