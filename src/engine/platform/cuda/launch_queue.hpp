#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <vector>

#include "src/engine/platform/platform.hpp"
#include "support/cuda/owners.hpp"

namespace cohist::engine {

/// A stream, with its staging slots and the times of its launches. The device must be current.
class CudaLane {
 public:
  /// A lane's queue, and the publishing kernel behind it, with one to spare.
  static constexpr std::size_t stamp_count = lane_depth + 2;

  /// The stamps are pinned memory.
  explicit CudaLane(std::span<support::Stamp, stamp_count> stamps) : stamps_(stamps) {}

  [[nodiscard]] cudaStream_t stream() const { return stream_.get(); }

  void prepare(bool staged) {
    launches_.clear();
    if (staged) slots_.reserve(lane_depth * slot_bytes);
  }

  [[nodiscard]] std::byte* slot() const {
    return slots_.data() + queued_ % lane_depth * slot_bytes;
  }

  /// Where the GPU sees it.
  [[nodiscard]] const std::byte* slot_view() const {
    return slots_.device_view() + (slot() - slots_.data());
  }

  /// Call just before a launch, and hand the stamp to the kernel.
  [[nodiscard]] support::Stamp* next_stamp(Activity activity, std::uint64_t samples) {
    if (launches_.size() >= stamp_count) read_stamp(launches_.size() - stamp_count);
    launches_.push_back({activity, samples, support::nanoseconds()});
    return &stamps_[(launches_.size() - 1) % stamp_count];
  }

  /// Call after a launch that takes a place in the queue.
  void mark_queued() {
    support::check(cudaEventRecord(done_[queued_ % lane_depth].get(), stream()), "record an event");
    ++queued_;
  }

  [[nodiscard]] bool is_known_idle() const { return finished_ == queued_; }
  void mark_idle() { finished_ = queued_; }

  [[nodiscard]] unsigned in_flight() {
    while (finished_ < queued_ &&
           support::is_complete(cudaEventQuery(done_[finished_ % lane_depth].get()))) {
      ++finished_;
    }
    return static_cast<unsigned>(queued_ - finished_);
  }

  /// What is queued here from now on waits for what `other` has queued.
  void follow(const CudaLane& other) const {
    if (other.is_known_idle()) return;
    support::check(
        cudaStreamWaitEvent(stream(), other.done_[(other.queued_ - 1) % lane_depth].get()),
        "order the streams");
  }

  /// Since prepare(). All must have finished.
  [[nodiscard]] const std::vector<Launch>& launches() {
    const std::size_t count = launches_.size();
    for (std::size_t index = count - std::min(count, stamp_count); index < count; ++index) {
      read_stamp(index);
    }
    return launches_;
  }

 private:
  void read_stamp(std::size_t launch) {
    launches_[launch].start = stamps_[launch % stamp_count].start;
    launches_[launch].end = stamps_[launch % stamp_count].end;
  }

  // A blocking stream, so that launches wait for whatever the caller queued on the default stream.
  support::Stream stream_ = support::make_stream();
  std::array<support::Event, lane_depth> done_{support::make_event(), support::make_event()};
  std::uint64_t queued_ = 0;
  std::uint64_t finished_ = 0;
  support::PinnedPages slots_;
  std::span<support::Stamp, stamp_count> stamps_;
  std::vector<Launch> launches_;
};

}  // namespace cohist::engine
