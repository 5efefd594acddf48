#pragma once

#include <atomic>
#include <condition_variable>
#include <exception>
#include <functional>
#include <mutex>
#include <system_error>
#include <thread>
#include <vector>

namespace cohist::support {

/// Threads that are started on first need and sleep between runs. One run at a time.
class ThreadPool {
 public:
  using Task = std::function<void(unsigned index)>;

  ThreadPool() = default;
  ~ThreadPool();
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;

  /// Starts threads for so many tasks, and returns how many can then run at once. That is fewer if
  /// the system is out of threads or memory.
  unsigned reserve(unsigned tasks);

  /// The same, but fewer is a std::system_error.
  void require(unsigned tasks);

  /// Runs task(0) on the calling thread and task(1) to task(tasks - 1) beside it. The caller then
  /// runs those that no thread has begun, so a short job never waits for a thread to wake, and
  /// calls `while_waiting` until the others end. The first exception is rethrown after that.
  void run(unsigned tasks, const Task& task, const std::function<void()>& while_waiting = {});

  /// True from the first exception of a run to its end. Tasks poll it and return early.
  [[nodiscard]] bool failed() const { return failed_.load(std::memory_order_relaxed); }

  [[nodiscard]] std::size_t threads() const { return threads_.size(); }

 private:
  void serve();
  bool sleep_until_wanted();
  bool run_one_task();
  void keep_exception();

  std::vector<std::thread> threads_;
  std::atomic<std::size_t> started_ = 0;
  std::error_code why_no_more_;
  std::mutex mutex_;
  std::condition_variable wake_;
  std::atomic<bool> closing_ = false;
  unsigned sleepers_ = 0;
  unsigned wanted_ = 0;  // sleepers that are yet to wake
  std::exception_ptr exception_;
  const Task* task_ = nullptr;
  unsigned tasks_ = 0;
  alignas(64) std::atomic<unsigned> unclaimed_ = 0;
  alignas(64) std::atomic<unsigned> unfinished_ = 0;
  alignas(64) std::atomic<bool> failed_ = false;
  std::atomic<bool> is_running_ = false;
};

}  // namespace cohist::support
