#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <vector>

#include "src/engine/platform/platform.hpp"
#include "src/engine/tuning.hpp"
#include "support/cuda/owners.hpp"

namespace cohist::engine {

/// A stream, with its staging buffers and the times of its launches. The device must be current.
class LaunchQueue {
 public:
  /// For the launches in the queue and the publishing kernel behind them, with one to spare.
  static constexpr std::size_t times_count = queue_depth + 2;

  /// The times are pinned memory.
  explicit LaunchQueue(std::span<support::KernelTimes, times_count> times) : times_(times) {}

  [[nodiscard]] cudaStream_t stream() const { return stream_.get(); }

  void prepare(bool staged) {
    launches_.clear();
    if (staged) buffers_.reserve(queue_depth * tuning::queue_buffer_bytes);
  }

  [[nodiscard]] std::byte* buffer() const {
    return buffers_.data() + queued_ % queue_depth * tuning::queue_buffer_bytes;
  }

  /// The address at which the GPU sees that buffer.
  [[nodiscard]] const std::byte* buffer_view() const {
    return buffers_.device_view() + (buffer() - buffers_.data());
  }

  /// Call just before a launch, and hand the times to the kernel.
  [[nodiscard]] support::KernelTimes* next_times(Activity activity, std::uint64_t samples) {
    if (launches_.size() >= times_count) read_times(launches_.size() - times_count);
    launches_.push_back({activity, samples, support::nanoseconds()});
    return &times_[(launches_.size() - 1) % times_count];
  }

  /// Call after a launch that takes a place in the queue.
  void mark_queued() { ++queued_; }

  [[nodiscard]] bool is_known_idle() const { return finished_ == queued_; }
  void mark_idle() { finished_ = recorded_ = queued_; }

  [[nodiscard]] unsigned in_flight() {
    record_events();
    while (finished_ < queued_ &&
           support::is_complete(cudaEventQuery(done_[finished_ % queue_depth].get()))) {
      ++finished_;
    }
    return static_cast<unsigned>(queued_ - finished_);
  }

  /// What is queued here from now on waits for what `other` has queued.
  void follow(LaunchQueue& other) const {
    if (other.is_known_idle()) return;
    other.record_events();
    support::check(
        cudaStreamWaitEvent(stream(), other.done_[(other.queued_ - 1) % queue_depth].get()),
        "order the streams");
  }

  /// The launches since prepare(), which must all have finished.
  [[nodiscard]] const std::vector<Launch>& launches() {
    const std::size_t count = launches_.size();
    for (std::size_t index = count - std::min(count, times_count); index < count; ++index) {
      read_times(index);
    }
    return launches_;
  }

 private:
  /// An event takes microseconds, so a launch gets one only once it is asked about.
  void record_events() {
    for (; recorded_ < queued_; ++recorded_) {
      support::check(cudaEventRecord(done_[recorded_ % queue_depth].get(), stream()),
                     "record an event");
    }
  }

  void read_times(std::size_t launch) {
    launches_[launch].start = times_[launch % times_count].start;
    launches_[launch].end = times_[launch % times_count].end;
  }

  // A blocking stream, so that launches wait for whatever the caller queued on the default stream.
  support::Stream stream_ = support::make_stream();
  std::array<support::Event, queue_depth> done_{support::make_event(), support::make_event()};
  std::uint64_t queued_ = 0;
  std::uint64_t recorded_ = 0;
  std::uint64_t finished_ = 0;
  support::PinnedPages buffers_;
  std::span<support::KernelTimes, times_count> times_;
  std::vector<Launch> launches_;
};

}  // namespace cohist::engine
