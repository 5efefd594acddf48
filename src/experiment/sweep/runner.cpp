#include "src/experiment/sweep/runner.hpp"

#include <algorithm>
#include <cmath>
#include <future>
#include <map>
#include <numeric>
#include <utility>

#include "cohist/error.hpp"
#include "src/experiment/random.hpp"
#include "src/experiment/timing.hpp"
#include "src/report/wording.hpp"
#include "support/waiting.hpp"

namespace cohist::experiment::sweep {
namespace {

// Estimating the time left looks at every point.
constexpr double seconds_between_progress = 0.1;

constexpr double energy_seconds = 1;

std::vector<std::size_t> shuffled_order(std::size_t count, std::uint64_t seed) {
  std::vector<std::size_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [seed](std::size_t index) { return random_bits(seed, index); });
  return order;
}

std::string describe_fully(const Point& point) {
  return describe(point, {all_settings.begin(), all_settings.end()});
}

std::string sides_of(const Report& report) {
  const auto has = [&](Processor kind) {
    return std::ranges::count(report.workers, kind, &WorkerReport::kind) > 0;
  };
  if (!has(Processor::gpu)) return "cpu";
  return has(Processor::cpu) ? "both" : "gpu";
}

/// One minus the earlier side's finish time over the later side's.
std::optional<double> imbalance_of(const Report& report) {
  double cpu = 0;
  double gpu = 0;
  for (const WorkerReport& worker : report.workers) {
    double& finish = worker.kind == Processor::cpu ? cpu : gpu;
    finish = std::max(finish, worker.finish_seconds);
  }
  if (sides_of(report) != "both") return std::nullopt;
  return 1 - std::min(cpu, gpu) / std::max(cpu, gpu);
}

/// The 0.5 of "4@0.5".
std::optional<double> start_of_load(const Point& point) {
  const std::string& load = point[Setting::load];
  const std::size_t at = load.find('@');
  return at == std::string::npos ? std::nullopt : std::optional(std::stod(load.substr(at + 1)));
}

void check(const Point& point, const Reference& reference, const Histogram& histogram,
           std::uint64_t fills) {
  if (const auto difference = reference.difference(histogram, fills)) {
    throw Error("wrong result for " + describe_fully(point) + ": " + *difference);
  }
}

/// Where both sides read everything, it is the share of the samples that fell to the CPU's bins.
double cpu_share(const Point& point, const Report& report, const Histogram& histogram) {
  std::uint64_t by_cpu = report.samples(Processor::cpu);
  if (by_cpu + report.samples(Processor::gpu) > histogram.samples()) {
    const std::span counts = histogram.counts();
    const auto border =
        std::llround(std::stod(point[Setting::alpha]) * static_cast<Number>(counts.size()));
    by_cpu = std::reduce(counts.begin(), counts.begin() + border, histogram.underflow());
  }
  return static_cast<double>(by_cpu) / static_cast<double>(histogram.samples());
}

}  // namespace

Runner::Runner(Inputs& inputs, Procedure procedure, std::function<bool()> should_stop)
    : inputs_(inputs), procedure_(std::move(procedure)), should_stop_(std::move(should_stop)) {
  if (!procedure_.energy) return;
  gpu_energy_ = gpu_energy(procedure_.devices.value_or(std::vector{0}));
  cpu_energy_ = cpu_energy();
  if (!gpu_energy_) notes_.insert("gpu_joules is empty, because NVML gives no GPU's energy here");
  if (!cpu_energy_) notes_.insert("cpu_joules is empty, because RAPL cannot be read here");
}

void Runner::measure(const std::vector<Point>& points, RunsFile& file,
                     const std::function<void(const Progress&)>& on_progress) {
  std::map<Point, std::set<unsigned>> made;
  for (const Run& run : file.runs()) made[run.point].insert(run.repetition);
  std::vector<Task> tasks;
  for (const Point& point : points) {
    Task& task = tasks.emplace_back(Task{point, {}});
    const std::set<unsigned>& had = made[point];
    for (unsigned repetition = 1; repetition <= procedure_.repetitions; ++repetition) {
      if (!had.contains(repetition)) task.repetitions.insert(repetition);
    }
  }
  support::Stopwatch since_progress;
  const auto tell_progress = [&] {
    if (since_progress.seconds() < seconds_between_progress) return;
    since_progress = {};
    on_progress(progress_of(tasks, file.runs().size()));
  };

  for (Task& task : tasks) {
    if (task.repetitions.empty() || procedure_.warm_ups == 0) continue;
    const bool automatic = task.point[Setting::alpha] == "auto";
    run_or_skip(task, std::max(procedure_.warm_ups, automatic ? automatic_warm_ups : 0) - 1);
    tell_progress();
  }
  for (unsigned round = 1; round <= procedure_.repetitions; ++round) {
    for (const std::size_t index :
         shuffled_order(tasks.size(), random_bits(procedure_.seed, round))) {
      Task& task = tasks[index];
      if (task.repetitions.erase(round) == 0) continue;
      if (const std::optional timed = repeat(task, round)) file.append(*timed);
      tell_progress();
    }
  }
  load_.set(0);
}

std::optional<Run> Runner::repeat(Task& task, unsigned repetition) {
  // The last point has left its own plan, kernel and caches behind.
  const std::optional result = run_or_skip(task, std::min(procedure_.warm_ups, 1U));
  if (!result) return std::nullopt;
  const Report& report = result->report;
  Run made{task.point,
           repetition,
           std::round(report.seconds * 1e9) / 1e9,
           cpu_share(task.point, report, result->histogram),
           sides_of(report),
           std::string(report::name_of(report.worklist)),
           imbalance_of(report)};
  if (gpu_energy_ || cpu_energy_) add_energy(made, *result);
  return made;
}

Progress Runner::progress_of(const std::vector<Task>& tasks, std::size_t runs_done) {
  std::size_t runs_left = 0;
  std::size_t known_runs = 0;
  double known_seconds = 0;
  for (const Task& task : tasks) {
    runs_left += task.repetitions.size();
    known_runs += task.seconds_each > 0 ? task.repetitions.size() : 0;
    known_seconds += task.seconds_each * static_cast<double>(task.repetitions.size());
  }
  return {runs_done, runs_done + runs_left,
          known_seconds * static_cast<double>(runs_left) /
              std::max(static_cast<double>(known_runs), 1.0)};
}

Report Runner::trace(const Point& point) {
  Report report = run(point, 2, true).report;
  load_.set(0);
  return report;
}

Options Runner::prepare(const Point& point) {
  Options options = options_of(point);
  if (procedure_.engine_picks_threads) options.threads.reset();
  options.devices = procedure_.devices;
  options.should_stop = should_stop_;
  load_.set(std::stoull(point[Setting::load]));
  if (start_of_load(point)) load_.pause();
  return options;
}

Report Runner::fill(Histogram& histogram, const Samples& samples, const Options& options,
                    std::optional<double> load_after) {
  if (should_stop_()) throw Interrupted();
  if (!load_after) return engine_.fill(histogram, samples, options);
  load_.pause();
  // The engine polls this between pieces of work, so no thread need compete with it to keep time.
  Options waking = options;
  waking.should_stop = [&, clock = support::Stopwatch()] {
    if (clock.seconds() >= *load_after) load_.resume();
    return should_stop_();
  };
  Report report = engine_.fill(histogram, samples, waking);
  if (load_.is_paused()) notes_.insert("some runs ended before their load had started");
  return report;
}

Runner::Result Runner::run(const Point& point, unsigned untimed_runs, bool traced) {
  const Inputs::Input input = inputs_.of(point, engine_);
  Options options = prepare(point);
  options.trace = traced;
  // A load in mid-run is timed by the quiet run before it.
  const std::optional<double> load_start = start_of_load(point);
  if (load_start) untimed_runs = std::max(untimed_runs, 1U);

  // The untimed runs are checked afterwards, so that the timed one follows them at once.
  const support::Stopwatch clock;
  Histogram untimed(input.reference.axis());
  Result result{{}, untimed};
  Times times;
  take_turn({.warm_up = {untimed_runs}}, times, [&](bool is_timed) {
    if (is_timed && load_start) result.load_after = *load_start * result.report.seconds;
    result.report =
        fill(is_timed ? result.histogram : untimed, input.samples, options, result.load_after);
    return result.report.seconds;
  });
  check(point, input.reference, result.histogram, 1);
  check(point, input.reference, untimed, untimed_runs);
  if (!result.report.note.empty()) notes_.insert(result.report.note);
  result.seconds_each = clock.seconds() / (untimed_runs + 1);
  return result;
}

/// One run is too short for the counters, so it is repeated while another thread watches them.
void Runner::add_energy(Run& run, const Result& timed) {
  const Inputs::Input input = inputs_.of(run.point, engine_);
  const Options options = prepare(run.point);
  Histogram histogram(input.reference.axis());
  std::future<Watts> watch = std::async(
      std::launch::async, [this] { return watch_power(gpu_energy_, cpu_energy_, energy_seconds); });
  const support::Stopwatch clock;
  std::uint64_t fills = 0;
  do {
    fill(histogram, input.samples, options, timed.load_after);
    ++fills;
  } while (watch.wait_for(std::chrono::seconds(0)) != std::future_status::ready);
  const double seconds_each = clock.seconds() / static_cast<double>(fills);
  check(run.point, input.reference, histogram, fills);
  const Watts watts = watch.get();
  if (watts.gpu) run.gpu_joules = *watts.gpu * seconds_each;
  if (watts.cpu) run.cpu_joules = *watts.cpu * seconds_each;
}

std::optional<Runner::Result> Runner::run_or_skip(Task& task, unsigned untimed_runs) {
  const auto skip = [&](const Error& error) {
    // What has worked is not impossible. A failed call is the GPU's fault, unless it wanted memory.
    const std::string_view cause = error.what();
    if (task.seconds_each > 0 ||
        (cause.starts_with("CUDA failed") && !cause.ends_with("out of memory"))) {
      throw Error(describe_fully(task.point) + ": " + error.what());
    }
    skipped_.push_back({task.point, error.what()});
    task.repetitions.clear();
    return std::nullopt;
  };
  try {
    Result result = run(task.point, untimed_runs, false);
    task.seconds_each = result.seconds_each * (procedure_.warm_ups > 0 ? 2 : 1) +
                        (gpu_energy_ || cpu_energy_ ? energy_seconds : 0);
    return result;
  } catch (const InvalidArgument& error) {
    return skip(error);
  } catch (const DeviceError& error) {
    return skip(error);
  }
}

}  // namespace cohist::experiment::sweep
