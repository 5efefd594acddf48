#include "src/report/joined_report.hpp"

#include <algorithm>
#include <set>

namespace cohist::report {
namespace {

void append_workers(Report& all, const Report& next) {
  std::set<std::size_t> matched;  // a device that is named twice is two workers
  for (const WorkerReport& worker : next.workers) {
    std::size_t place = 0;
    while (place < all.workers.size() &&
           (all.workers[place].kind != worker.kind || all.workers[place].index != worker.index ||
            matched.contains(place))) {
      ++place;
    }
    if (place == all.workers.size()) all.workers.push_back({worker.kind, worker.index});
    matched.insert(place);
    WorkerReport& sum = all.workers[place];
    sum.samples += worker.samples;
    sum.claims += worker.claims;
    sum.chunks += worker.chunks;
    sum.bytes += worker.bytes;
    sum.busy_seconds += worker.busy_seconds;
    sum.waiting_seconds += worker.waiting_seconds;
    sum.finish_seconds = all.seconds + worker.finish_seconds;
  }
}

void append_trace(Report& all, const Report& next) {
  for (const Lane& lane : next.trace) {
    auto known = std::ranges::find(all.trace, lane.name, &Lane::name);
    if (known == all.trace.end()) known = all.trace.insert(known, {lane.name, {}});
    for (const Span& span : lane.spans) {
      known->spans.push_back(
          {span.activity, all.seconds + span.start, all.seconds + span.end, span.samples});
    }
  }
}

}  // namespace

void append(Report& all, const Report& next) {
  append_workers(all, next);
  append_trace(all, next);
  all.seconds += next.seconds;
  all.gpu_start_seconds += next.gpu_start_seconds;
  all.memory = next.memory;
  if (next.worklist == Worklist::shared) all.worklist = next.worklist;
  if (all.note.empty()) all.note = next.note;
}

}  // namespace cohist::report
