#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <filesystem>
#include <set>

#include "cohist/error.hpp"
#include "src/cli/commands.hpp"
#include "src/cli/console.hpp"
#include "src/cli/progress.hpp"
#include "src/cli/sweep_setup.hpp"
#include "src/experiment/sweep/formats.hpp"
#include "src/experiment/sweep/plots.hpp"
#include "src/io/file_error.hpp"
#include "src/report/trace_formats.hpp"
#include "src/report/wording.hpp"

namespace cohist::cli {
namespace {

namespace fs = std::filesystem;
namespace sweep = experiment::sweep;

constexpr int interrupted_status = 130;

std::atomic<bool> interrupted = false;
std::atomic<sighandler_t> usual_handler = SIG_DFL;

/// The first Ctrl-C leaves time to write the report of what there is. The second ends the process.
void catch_one_interrupt() {
  usual_handler = std::signal(SIGINT, [](int) {
    interrupted = true;
    std::signal(SIGINT, usual_handler);
  });
}

void check_can_go_on(const SweepRequest& request, const SweepSetup& setup,
                     const sweep::RunsFile& file) {
  if (file.runs().empty()) return;
  const fs::path folder = request.folder;
  if (!request.resume) {
    throw io::FileError(
        folder / "runs.csv",
        "it holds the runs of an earlier sweep; add --resume, or name another folder");
  }
  sweep::check_same_experiment(folder / "machine.json", setup.record);
  const std::set wanted(setup.points.begin(), setup.points.end());
  for (const sweep::Run& run : file.runs()) {
    // Baselines come and go with the grid.
    const std::string& alpha = run.point[sweep::Setting::alpha];
    if (wanted.contains(run.point) || alpha == "0" || alpha == "1") continue;
    throw io::FileError(folder / "runs.csv", "it holds runs that this sweep leaves out, such as " +
                                                 sweep::csv_fields(run.point) +
                                                 "; --resume can add values but not drop them");
  }
}

std::string machine_text(const Machine& machine) {
  return fmt::format("cohist {} on {} of {} ({}), {}", version(),
                     report::counted(machine.cores, "core"), machine.cpu, machine.instruction_set,
                     machine.gpus.empty()
                         ? "no GPU"
                         : machine.gpus.front().name + " (" + machine.gpus.front().driver + ")");
}

/// The fastest, and if possible one in which both sides claim.
const sweep::Point& point_to_trace(const std::vector<sweep::Outcome>& outcomes) {
  return std::ranges::max_element(
             outcomes, {},
             [](const sweep::Outcome& outcome) {
               return std::tuple(outcome.sides == "both",
                                 outcome.point[sweep::Setting::alpha] == "dynamic", outcome.rate());
             })
      ->point;
}

void measure(sweep::Runner& runner, const SweepSetup& setup, sweep::RunsFile& file) {
  ProgressBar bar;
  runner.measure(setup.points, file, [&](const sweep::Progress& progress) {
    bar.show(static_cast<double>(progress.runs_done) /
                 static_cast<double>(std::max<std::size_t>(progress.runs, 1)),
             fmt::format("{} of {} runs", progress.runs_done, progress.runs),
             progress.seconds_left);
  });
}

void write_files(const fs::path& folder, const sweep::SweepResults& results,
                 const std::vector<Lane>& trace) {
  io::save(folder / "summary.csv", sweep::summary_csv(results));
  io::save(folder / "skipped.csv", sweep::skipped_csv(results));
  std::vector<sweep::Picture> pictures = sweep::plot_sweep(results);
  if (!trace.empty()) {
    const std::string settings =
        sweep::describe(point_to_trace(results.outcomes), sweep::telling_settings(results));
    pictures.push_back({"timeline", report::draw_timeline(trace, results.data + ", " + settings)});
  }
  for (const sweep::Picture& picture : pictures)
    io::save(folder / (picture.name + ".svg"), picture.svg);
  io::save(folder / "report.html", sweep::sweep_html(results, pictures));
}

void check_outputs(const SweepRequest& request) {
  const fs::path folder = request.folder;
  std::vector<std::optional<std::string>> outputs{request.trace};
  for (const char* name :
       {"runs.csv", "summary.csv", "skipped.csv", "machine.json", "report.html", "timeline.svg"})
    outputs.emplace_back(folder / name);
  for (const sweep::Setting setting : sweep::all_settings)
    outputs.emplace_back(folder / fmt::format("{}.svg", name_of(setting)));
  io::check_outputs(outputs,
                    request.file ? std::vector{*request.file} : std::vector<std::string>());
}

}  // namespace

int run_sweep(const SweepRequest& request) {
  check_outputs(request);
  const SweepSetup setup(request);
  const auto& devices = setup.procedure.devices;
  sweep::Inputs inputs(setup.source, setup.grid, experiment::first_device(devices));
  const fs::path folder = request.folder;
  std::error_code error;
  fs::create_directories(folder, error);
  if (error) throw io::FileError(folder, error.value());
  std::optional<io::Output> trace_file;
  if (request.trace) trace_file.emplace(*request.trace);
  sweep::RunsFile file(folder / "runs.csv");
  check_can_go_on(request, setup, file);
  io::save(folder / "machine.json", sweep::record_json(setup.record));

  sweep::Runner runner(inputs, setup.procedure, [] { return interrupted.load(); });
  std::vector<Lane> trace;
  catch_one_interrupt();
  try {
    measure(runner, setup, file);
    const std::vector<sweep::Outcome> outcomes = sweep::summarise(setup.points, file.runs());
    if (!outcomes.empty()) trace = runner.trace(point_to_trace(outcomes)).trace;
  } catch (const Interrupted&) {
    say(fmt::format("interrupted after {}; to go on: {}",
                    report::counted(file.runs().size(), "run"),
                    sweep::command_line({"sweep", "--resume", "-o", request.folder})));
  }

  const sweep::SweepResults results{sweep::command_line(request.arguments),
                                    machine_text(setup.record.machine),
                                    setup.data,
                                    setup.grid,
                                    sweep::summarise(setup.points, file.runs()),
                                    runner.skipped(),
                                    {runner.notes().begin(), runner.notes().end()}};
  write_files(folder, results, trace);
  if (interrupted) return interrupted_status;
  if (trace_file && !trace.empty()) {
    trace_file->write(report::chrome_trace(trace));
    trace_file->commit();
  }
  if (!results.outcomes.empty()) say("the report is " + (folder / "report.html").string());
  print(sweep::sweep_text(results));
  if (results.outcomes.empty()) throw Error("every combination was skipped");
  return 0;
}

}  // namespace cohist::cli
