#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "cohist/engine.hpp"
#include "src/experiment/sweep/energy.hpp"
#include "src/experiment/sweep/inputs.hpp"
#include "src/experiment/sweep/load.hpp"
#include "src/experiment/sweep/procedure.hpp"
#include "src/experiment/sweep/runs_file.hpp"

namespace cohist::experiment::sweep {

struct Skipped {
  Point point;
  std::string reason;
};

struct Progress {
  std::size_t runs_done = 0;
  std::size_t runs = 0;
  double seconds_left = 0;
};

/// Times points on one engine. Every run is checked bin by bin, and a wrong count throws Error.
class Runner {
 public:
  Runner(Inputs& inputs, Procedure procedure, std::function<bool()> should_stop);

  /// Warms each point up, and then makes the repetitions that `file` lacks, in rounds of shuffled
  /// order. Throws Interrupted when it should stop.
  void measure(const std::vector<Point>& points, RunsFile& file,
               const std::function<void(const Progress&)>& on_progress);

  /// One more run, with its trace.
  [[nodiscard]] Report trace(const Point& point);

  [[nodiscard]] const std::vector<Skipped>& skipped() const { return skipped_; }

  /// What the engine had to say, once each.
  [[nodiscard]] const std::set<std::string>& notes() const { return notes_; }

 private:
  struct Task {
    const Point& point;
    std::set<unsigned> repetitions;  // still to be made
    double seconds_each = 0;         // 0 until it has run
  };
  struct Result {
    Report report;
    Histogram histogram;
    double seconds_each = 0;             // with checking
    std::optional<double> load_after{};  // seconds into the run, if the load starts in mid-run
  };

  static Progress progress_of(const std::vector<Task>& tasks, std::size_t runs_done);
  Result run(const Point& point, unsigned untimed_runs, bool traced);
  std::optional<Result> run_or_skip(Task& task, unsigned untimed_runs);
  std::optional<Run> repeat(Task& task, unsigned repetition);
  [[nodiscard]] Options prepare(const Point& point);
  Report fill(Histogram& histogram, const Samples& samples, const Options& options,
              std::optional<double> load_after);
  void add_energy(Run& run, const Result& timed);

  Inputs& inputs_;
  Procedure procedure_;
  std::function<bool()> should_stop_;
  Engine engine_;
  Load load_;
  EnergyCounter gpu_energy_;
  EnergyCounter cpu_energy_;
  std::vector<Skipped> skipped_;
  std::set<std::string> notes_;
};

}  // namespace cohist::experiment::sweep
