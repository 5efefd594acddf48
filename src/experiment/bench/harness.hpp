// Where methods are timed against each other.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cohist/cohist.hpp"
#include "src/experiment/bench/bench.hpp"
#include "src/experiment/bench/gpu_peers.hpp"
#include "src/experiment/bench/workload.hpp"
#include "src/experiment/timing.hpp"
#include "support/pages.hpp"

namespace cohist::experiment::bench {

struct Input {
  const Workload& workload;
  Memory place;
  const std::byte* data;
  std::uint64_t bytes;

  [[nodiscard]] Samples samples() const { return workload.samples(data, bytes); }
  [[nodiscard]] Input first(std::uint64_t fewer) const { return {workload, place, data, fewer}; }
};

struct Method {
  std::string name;
  /// Runs once, notes in the row what it sees, and returns the seconds.
  std::function<double(const Input&, Row&)> run;
  unsigned warm_ups = 1;
};

/// A method on an input, and what its runs have shown so far.
struct Entry {
  const Method& method;
  const Input& input;
  Row row;
  Times times{};

  void take(const Turn& turn) {
    take_turn(turn, times, [this](bool) { return method.run(input, row); });
  }
};

using Timings = std::map<std::string, Row>;

class Harness {
 public:
  Harness(unsigned repetitions, std::function<void(const Row&)> on_row);

  [[nodiscard]] bool has_gpu() const { return gpu_peers_ != nullptr; }

  /// Valid until the next input in that place.
  [[nodiscard]] Input lay_out(const Workload& workload, Memory place, std::uint64_t bytes);

  [[nodiscard]] Method cohist(std::string name, Options options);
  [[nodiscard]] Method cub();
  [[nodiscard]] static Method plain_loop(std::string name, bool parallel);
  [[nodiscard]] Method gpu_read(std::string name);
  [[nodiscard]] static Method host_read();
  [[nodiscard]] Method joint_read();

  /// Times the methods in turns, so that a drift in the machine's speed meets them all.
  Timings time_in_turn(const std::string& suite, const Input& input,
                       const std::vector<Method>& methods);

  /// For differences smaller than the drift: single runs in turn. Returns the median of the first's
  /// time over the second's.
  double time_in_pairs(const std::string& suite, const Input& input, const Method& first,
                       const Method& second);

  void score(const Target& target, const Input& input, double value);

  Results results;

 private:
  Timings conclude(std::vector<Entry>& entries);

  unsigned repetitions_;
  std::function<void(const Row&)> on_row_;
  std::unique_ptr<GpuPeers> gpu_peers_ = make_gpu_peers();
  support::Pages pageable_;
  std::optional<PinnedBuffer> pinned_;
  Engine engine_;
};

}  // namespace cohist::experiment::bench
