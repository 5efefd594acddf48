// From what the workers noted to a Report's workers and trace, all on one clock.
#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "cohist/report.hpp"
#include "src/engine/job.hpp"
#include "src/engine/platform/platform.hpp"
#include "support/timekeeper.hpp"

namespace cohist::engine {

/// The intervals that a lane of a trace can hold. Short ones are blended, so this is enough for a
/// run of days.
inline constexpr std::uint32_t lane_capacity = 8192;

struct Account {
  std::uint64_t samples = 0;
  std::uint64_t claims = 0;
};

/// What a GPU did in a run.
struct GpuLog {
  std::vector<Launch> launches;
  support::GridAccount grid{};  ///< of blocks that claimed for themselves
  std::span<const support::BlockLog> blocks{};
};

[[nodiscard]] WorkerReport worker_report(const Job& job, Processor kind, int index,
                                         const Account& account, const support::Timekeeper& time);

/// `offset` turns the intervals' clock into the host's.
[[nodiscard]] Lane lane_of(const Job& job, std::string name,
                           std::span<const support::Interval> intervals, std::uint64_t offset = 0);

/// Adds a worker, and in a traced run its lanes. `account` is what the host claimed for it.
void report_gpu(const Job& job, int device, const Account& account, GpuLog log, Report& report);

}  // namespace cohist::engine
