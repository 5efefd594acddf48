// A GPU for claiming blocks, made of threads.
#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <cstring>
#include <functional>
#include <thread>
#include <vector>

#include "support/pages.hpp"
#include "support/worklist/claiming_grid.hpp"

namespace cohist::test {

/// Whoever makes it runs the kernels, and tells it of them through `hooks`.
class ThreadGrid final : public support::GridDevice {
 public:
  struct Hooks {
    std::function<void()> before_call = [] {};  ///< may throw DeviceError
    std::function<bool()> is_idle;
    std::function<void()> drain;
    std::function<std::chrono::nanoseconds()> watchdog;
  };

  static constexpr unsigned usual_blocks = 3;

  explicit ThreadGrid(Hooks hooks) : hooks_(std::move(hooks)) {}

  /// What a kernel does. `work` is given a block's number, any staged copy, and its items.
  template <class Work>
  static void run_blocks(const support::BlockSetup& setup, unsigned blocks, const Work& work) {
    std::vector<std::jthread> threads;
    threads.reserve(blocks);
    for (unsigned block = 0; block < blocks; ++block) {
      threads.emplace_back([&, block] {
        support::BlockWorker worker(setup, block);
        for (support::Range items; !(items = worker.next(setup)).empty();)
          work(block, setup.ring.buffers != nullptr ? worker.buffer(setup) : nullptr, items);
        worker.finish(setup, blocks);
      });
    }
  }

  [[nodiscard]] unsigned multiprocessors() const override { return usual_blocks; }
  [[nodiscard]] std::uint64_t watchdog_nanoseconds() const override {
    return static_cast<std::uint64_t>(hooks_.watchdog().count());
  }
  [[nodiscard]] CUstream_st* stream() const override { return nullptr; }

  void* reserve(Buffer buffer, std::size_t bytes) override {
    hooks_.before_call();
    support::Pages& pages = buffers_.at(static_cast<std::size_t>(buffer));
    if (pages.size() < bytes) {
      pages = support::Pages(bytes);
      std::memset(pages.data(), 0xfe, bytes);  // CUDA zeroes nothing
    }
    return pages.data();
  }

  void write(void* device, const void* pinned, std::size_t bytes) override {
    for (std::size_t word = 0; word < bytes / sizeof(std::uint64_t); ++word) {
      support::system_store(static_cast<std::uint64_t*>(device)[word],
                            static_cast<const std::uint64_t*>(pinned)[word]);
    }
  }

  void launch(const std::function<void()>& queue_kernel) override { queue_kernel(); }
  bool is_idle() override { return hooks_.is_idle(); }
  void drain() noexcept override { hooks_.drain(); }

 private:
  Hooks hooks_;
  std::array<support::Pages, 5> buffers_;
};

}  // namespace cohist::test
