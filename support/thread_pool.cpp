#include "support/thread_pool.hpp"

#include <utility>

#include "support/waiting.hpp"

namespace cohist::support {
namespace {

// Waking a sleeping core takes 50 us or more, so threads stay up this long for a next run.
constexpr double linger_seconds = 200e-6;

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
    {
      const std::lock_guard lock(mutex_);
      unclaimed_ = tasks - 1;
    }
    wake_two();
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
  while (await_task()) run_one_task();
}

bool ThreadPool::await_task() {
  for (const Stopwatch idle; idle.seconds() < linger_seconds; std::this_thread::yield()) {
    if (unclaimed_ > 0) return true;
  }
  std::unique_lock lock(mutex_);
  wake_.wait(lock, [this] { return closing_ || unclaimed_ > 0; });
  return !closing_;
}

bool ThreadPool::run_one_task() {
  unsigned left = unclaimed_;
  while (left > 0 && !unclaimed_.compare_exchange_weak(left, left - 1)) {
  }
  if (left == 0) return false;
  if (left > 1) wake_two();
  try {
    (*task_)(tasks_ - left);
  } catch (...) {
    keep_exception();
  }
  --unfinished_;
  return true;
}

// Each thread wakes two more, which spreads the cost of the system calls.
void ThreadPool::wake_two() {
  wake_.notify_one();
  wake_.notify_one();
}

void ThreadPool::keep_exception() {
  if (!failed_.exchange(true)) exception_ = std::current_exception();
}

}  // namespace cohist::support
