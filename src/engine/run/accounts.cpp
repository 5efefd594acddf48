#include "src/engine/run/accounts.hpp"

#include <algorithm>
#include <limits>
#include <utility>
#include <vector>

namespace cohist::engine {
namespace {

double seconds_of(std::uint64_t nanoseconds) {
  return static_cast<double>(nanoseconds) * 1e-9;
}

/// The least shift of the GPU's clock with which no kernel starts before it was queued. It falls
/// short by the quickest launch's delay, a few microseconds.
std::uint64_t clock_offset(std::span<const Launch> launches) {
  std::int64_t offset = std::numeric_limits<std::int64_t>::min();
  for (const Launch& launch : launches) {
    offset = std::max(offset, static_cast<std::int64_t>(launch.queued - launch.start));
  }
  return static_cast<std::uint64_t>(offset);
}

/// Where launches on several streams overlap, that time is counted once.
void note_launches(std::span<const Launch> launches, Activity activity, std::uint64_t offset,
                   support::Timekeeper& time) {
  for (const Launch& launch : launches) {
    if (launch.activity != activity) continue;
    if (launch.start + offset > time.last()) time.note_at(launch.start + offset, Activity::wait);
    time.note_at(launch.end + offset, activity, launch.samples);
  }
}

std::string name_of_gpu(int device, const Report& report) {
  const auto namesakes = std::ranges::count_if(report.workers, [&](const WorkerReport& worker) {
    return worker.kind == Processor::gpu && worker.index == device;
  });
  const std::string name = "GPU " + std::to_string(device);
  return namesakes > 1 ? name + " (" + std::to_string(namesakes) + ")" : name;
}

}  // namespace

WorkerReport worker_report(const Job& job, Processor kind, int index, const Account& account,
                           const support::Timekeeper& time) {
  return {.kind = kind,
          .index = index,
          .samples = account.samples,
          .claims = account.claims,
          .chunks = support::divide_up(account.samples, job.plan.chunk_samples),
          .bytes = account.samples * job.input.sample_bytes,
          .busy_seconds = seconds_of(time.busy()),
          .waiting_seconds = seconds_of(time.waiting()),
          .finish_seconds = job.seconds_at(time.last())};
}

Lane lane_of(const Job& job, std::string name, std::span<const support::Interval> intervals,
             std::uint64_t offset) {
  Lane lane{std::move(name), {}};
  lane.spans.reserve(intervals.size());
  for (const support::Interval& interval : intervals) {
    lane.spans.push_back({interval.activity, job.seconds_at(interval.start + offset),
                          job.seconds_at(interval.end + offset), interval.items});
  }
  return lane;
}

void report_gpu(const Job& job, int device, const Account& account, GpuLog log, Report& report) {
  if (log.grid.items > 0) log.launches.front().samples = log.grid.items;
  std::ranges::sort(log.launches, {}, &Launch::start);
  const std::uint64_t offset = clock_offset(log.launches);
  std::vector<support::Interval> intervals(
      job.options().trace ? std::min<std::size_t>(2 * log.launches.size(), lane_capacity) : 0);
  support::Timekeeper time(log.launches.empty() ? job.began : log.launches.front().start + offset,
                           intervals.data(), static_cast<std::uint32_t>(intervals.size()));
  note_launches(log.launches, Activity::count, offset, time);
  WorkerReport& worker = report.workers.emplace_back(
      worker_report(job, Processor::gpu, device,
                    {account.samples + log.grid.items, account.claims + log.grid.claims}, time));
  const double blocks_waited =
      std::min(seconds_of(log.grid.waiting_nanoseconds), worker.busy_seconds);
  worker.busy_seconds -= blocks_waited;
  worker.waiting_seconds += blocks_waited;

  // The GPU's merge may have to wait for the CPU, so it counts as busy time but does not move the
  // GPU's finish time.
  const std::uint64_t counting = time.busy();
  note_launches(log.launches, Activity::merge, offset, time);
  worker.busy_seconds += seconds_of(time.busy() - counting);

  if (!job.options().trace) return;
  const std::string name = name_of_gpu(device, report);
  report.trace.push_back(lane_of(job, name, std::span(intervals).first(time.close_log())));
  for (std::size_t block = 0; const support::BlockLog& own : log.blocks) {
    report.trace.push_back(lane_of(job, name + " block " + std::to_string(block++),
                                   std::span(own.intervals).first(own.length), offset));
  }
}

}  // namespace cohist::engine
