#include "src/experiment/bench/harness.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "src/experiment/bench/cpu_peers.hpp"
#include "src/report/wording.hpp"
#include "support/portable.hpp"
#include "support/waiting.hpp"

namespace cohist::experiment::bench {
namespace {

constexpr unsigned rounds = 3;
constexpr unsigned pair_turns = 6;

// Quick methods go on for this long in each round, warming up and then again timed, which also
// outlasts the spinning of the last method's threads.
constexpr double least_round_seconds = 5e-3;

// Rested cores ran up to 25% faster for their first 50 ms, which would favour whichever method
// follows one that leaves them idle.
constexpr std::uint64_t large_bytes = 512 << 20;
constexpr double large_warm_up_seconds = 80e-3;

template <class Action>
double seconds_of(const Action& action) {
  const support::Stopwatch clock;
  action();
  return clock.seconds();
}

/// Times a peer, and notes how many of its 32-bit counts are wrong.
template <class Count>
double time_peer(const Input& input, Row& row, const Count& count) {
  const std::vector<std::uint64_t>& wanted = input.workload.reference(input.bytes).counts();
  std::vector<std::uint32_t> counts(wanted.size());
  const double seconds = seconds_of([&] { count(input.workload.which().axis, counts); });
  row.wrong_bins = 0;
  for (std::size_t bin = 0; bin < wanted.size(); ++bin) {
    row.wrong_bins += counts[bin] == wanted[bin] ? 0U : 1U;
  }
  return seconds;
}

std::vector<Entry> enter(const std::string& suite, const Input& input,
                         const std::vector<Method>& methods) {
  Row row{suite,
          input.workload.which().name,
          std::string(name_of(input.workload.distribution())),
          input.place,
          input.bytes,
          {}};
  std::vector<Entry> entries;
  for (const Method& method : methods) {
    row.method = method.name;
    entries.push_back({method, input, row});
  }
  return entries;
}

}  // namespace

Harness::Harness(unsigned repetitions, std::function<void(const Row&)> on_row)
    : repetitions_(repetitions), on_row_(std::move(on_row)) {
  if (!has_gpu()) return;
  Histogram nothing(Axis::integer(1, 0, 1));
  engine_.fill(nothing, Samples{}, {.split = Split::fixed(0)});  // the engine is to be warm
}

Input Harness::lay_out(const Workload& workload, Memory place, std::uint64_t bytes) {
  bytes -= bytes % sizeof(std::uint64_t);
  if (place == Memory::device) {
    return {workload, place, gpu_peers_->upload(workload.tile(), bytes), bytes};
  }
  std::byte* data = nullptr;
  if (place == Memory::pinned) {
    if (!pinned_ || pinned_->size() < bytes) pinned_.emplace(bytes);
    data = static_cast<std::byte*>(pinned_->data());
  } else {
    if (pageable_.size() < bytes) pageable_ = support::Pages(bytes);
    data = pageable_.data();
  }
  workload.write(data, bytes);
  return {workload, place, data, bytes};
}

Method Harness::cohist(std::string name, Options options) {
  const bool automatic = options.split.kind() == Split::Kind::automatic;
  const auto run = [this, options = std::move(options)](const Input& input, Row& row) {
    const Reference& reference = input.workload.reference(input.bytes);
    const Samples samples = input.samples();
    Histogram histogram(input.workload.which().axis);
    Report report;
    const double seconds = seconds_of([&] { report = engine_.fill(histogram, samples, options); });
    if (const auto difference = reference.difference(histogram)) {
      throw Error(fmt::format("wrong result for {} {} by {}: {}", row.case_name, row.data,
                              row.method, *difference));
    }
    row.gpu_share =
        static_cast<double>(report.samples(Processor::gpu)) / static_cast<double>(samples.count);
    row.worklist = report.worklist;
    return seconds;
  };
  return {std::move(name), run, automatic ? automatic_warm_ups : 1};
}

Method Harness::cub() {
  return {"CUB", [this](const Input& input, Row& row) {
            return time_peer(input, row, [&](const Axis& axis, std::vector<std::uint32_t>& counts) {
              gpu_peers_->cub_histogram(axis, input.samples(), input.place, counts);
            });
          }};
}

Method Harness::plain_loop(std::string name, bool parallel) {
  return {std::move(name), [parallel](const Input& input, Row& row) {
            return time_peer(input, row, [&](const Axis& axis, std::vector<std::uint32_t>& counts) {
              plain_histogram(axis, input.samples(), parallel, counts);
            });
          }};
}

Method Harness::gpu_read(std::string name) {
  return {std::move(name), [this](const Input& input, Row&) {
            return seconds_of([&] {
              gpu_peers_->start_reading(input.data, input.bytes);
              gpu_peers_->wait();
            });
          }};
}

Method Harness::host_read() {
  return {"host read", [](const Input& input, Row&) {
            return seconds_of([&] { read_host(input.data, input.bytes); });
          }};
}

Method Harness::joint_read() {
  // The GPU reads one half while the cores go over the other, again and again until it is done.
  return {"joint read", [this](const Input& input, Row&) {
            const std::uint64_t half = input.bytes / 8192 * 4096;
            std::uint64_t read = half;
            const double seconds = seconds_of([&] {
              gpu_peers_->start_reading(input.data, half);
              while (!gpu_peers_->is_idle()) {
                read +=
                    read_host(input.data + half, half, [this] { return gpu_peers_->is_idle(); });
              }
              gpu_peers_->wait();
            });
            return seconds * static_cast<double>(input.bytes) / static_cast<double>(read);
          }};
}

Timings Harness::time_in_turn(const std::string& suite, const Input& input,
                              const std::vector<Method>& methods) {
  const bool large = input.place != Memory::device && input.bytes >= large_bytes;
  const double warm_up_seconds = large ? large_warm_up_seconds : least_round_seconds;
  std::vector entries = enter(suite, input, methods);
  for (unsigned round = 0; round < std::min(rounds, repetitions_); ++round) {
    for (Entry& entry : entries) {
      const bool warms_itself = round > 0 && entry.times.back() > large_warm_up_seconds;
      const Stint warm_up{round == 0 ? entry.method.warm_ups : 1, warm_up_seconds};
      const Stint timed{(repetitions_ + rounds - 1 - round) / rounds, least_round_seconds};
      entry.take({warms_itself ? Stint{} : warm_up, timed});
    }
  }
  return conclude(entries);
}

double Harness::time_in_pairs(const std::string& suite, const Input& input, const Method& first,
                              const Method& second) {
  const std::vector methods{first, second};
  std::vector entries = enter(suite, input, methods);
  for (Entry& entry : entries) entry.take({.warm_up = {2, large_warm_up_seconds}, .timed = {}});
  Times ratios;
  for (unsigned turn = 0; turn < pair_turns * repetitions_; ++turn) {
    entries[turn % 2].take({});
    entries[1 - turn % 2].take({});
    ratios.push_back(entries[0].times.back() / entries[1].times.back());
  }
  conclude(entries);
  return quantile(ratios, 0.5);
}

Timings Harness::conclude(std::vector<Entry>& entries) {
  Timings timings;
  for (auto& [method, input, row, times] : entries) {
    row.seconds = quantile(times, 0.5);
    row.lower_quartile = quantile(times, 0.25);
    row.upper_quartile = quantile(times, 0.75);
    row.runs = times.size();
    timings[method.name] = row;
    on_row_(results.rows.emplace_back(row));
  }
  return timings;
}

void Harness::score(const Target& target, const Input& input, double value) {
  results.scores.push_back(
      {target,
       fmt::format("{} {} {} {}", input.workload.which().name,
                   name_of(input.workload.distribution()), report::name_of(input.place),
                   report::size_text(input.bytes)),
       value});
}

}  // namespace cohist::experiment::bench
