#include "tests/harness/report_checks.hpp"

namespace cohist::test {
namespace {

constexpr double rounding = 1e-8;

bool fits(const WorkerReport& worker, double seconds, double slack) {
  const bool idle = worker.samples == 0;
  return worker.busy_seconds >= 0 && worker.waiting_seconds >= 0 &&
         worker.busy_seconds + worker.waiting_seconds <= seconds + slack &&
         worker.finish_seconds <= seconds + slack && (idle || worker.claims > 0) &&
         (worker.chunks == 0) == idle;
}

bool is_in_order(const Lane& lane, double seconds, double slack) {
  double clock = 0;
  for (const Span& span : lane.spans) {
    if (span.start < clock - rounding || span.end < span.start) return false;
    clock = span.end;
  }
  return clock <= seconds + slack;
}

std::uint64_t samples_in(const Report& report, bool in_blocks) {
  std::uint64_t samples = 0;
  for (const Lane& lane : report.trace) {
    if (!lane.name.starts_with("GPU") ||
        (lane.name.find("block") != std::string::npos) != in_blocks)
      continue;
    for (const Span& span : lane.spans) samples += span.samples;
  }
  return samples;
}

}  // namespace

testing::AssertionResult is_consistent(const Report& report, bool traced, double slack) {
  for (const WorkerReport& worker : report.workers) {
    if (fits(worker, report.seconds, slack + rounding)) continue;
    return testing::AssertionFailure()
           << "worker " << static_cast<int>(worker.kind) << "/" << worker.index << ": "
           << worker.samples << " samples, " << worker.claims << " claims, busy "
           << worker.busy_seconds << ", waiting " << worker.waiting_seconds << ", finished "
           << worker.finish_seconds << " of " << report.seconds;
  }
  if (traced ? report.trace.size() <= report.workers.size() : !report.trace.empty()) {
    return testing::AssertionFailure() << report.trace.size() << " lanes";
  }
  for (const Lane& lane : report.trace) {
    if (!is_in_order(lane, report.seconds, slack))
      return testing::AssertionFailure() << "lane " << lane.name;
  }
  if (traced && (samples_in(report, false) != report.samples(Processor::gpu) ||
                 samples_in(report, true) > report.samples(Processor::gpu))) {
    return testing::AssertionFailure() << "the GPU's lanes hold other samples than its account";
  }
  return testing::AssertionSuccess();
}

}  // namespace cohist::test
