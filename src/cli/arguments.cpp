#include "src/cli/arguments.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <string>

#include "cohist/error.hpp"
#include "cohist/machine.hpp"
#include "src/cli/console.hpp"
#include "src/cli/declarations.hpp"
#include "src/cli/help.hpp"
#include "src/experiment/sweep/record.hpp"

namespace cohist::cli {
namespace {

/// Whether the command was given nothing to read, but standard input is a pipe or a file.
bool should_read_pipe(const CLI::App& command) {
  struct stat input {};
  return command.parsed() && command.count("FILE") + command.count("--preset") == 0 &&
         fstat(STDIN_FILENO, &input) == 0 && !S_ISCHR(input.st_mode);
}

/// Whether it is `sweep --resume` with nothing but the folder.
bool only_resumes(const CLI::App& sweep) {
  const auto others = sweep.get_options([](const CLI::Option* option) {
    return option->count() > 0 && !option->check_lname("resume") && !option->check_lname("output");
  });
  return sweep.count("--resume") > 0 && others.empty();
}

std::function<int()> printing(std::string text) {
  return [text = std::move(text)] {
    print(text);
    return 0;
  };
}

/// `resumed_folder` is set for the arguments that a sweep recorded there.
std::function<int()> parse(const std::vector<std::string>& arguments,
                           const std::optional<std::string>& resumed_folder) {
  CLI::App app("Exact histograms, counted by CPU threads and GPU blocks together.", "cohist");
  app.set_version_flag("--version", "cohist " + std::string(version()));
  app.require_subcommand(0, 1);
  app.formatter(help_formatter());
  CountRequest count;
  StatsRequest stats;
  SavedRequest saved;
  HstiRequest hsti;
  GenerateRequest generate;
  BenchRequest bench;
  SweepRequest sweep;
  HelpRequest help;
  const CLI::App* const counting = declare_count(app, count);
  const CLI::App* const measuring = declare_stats(app, stats);
  const CLI::App* const showing = declare_show(app, saved);
  const CLI::App* const merging = declare_merge(app, saved);
  const CLI::App* const standing_in = declare_hsti(app, hsti);
  const CLI::App* const describing =
      app.add_subcommand("info", "Describe the CPU, the GPUs and the worklists that they support");
  const CLI::App* const generating = declare_generate(app, generate);
  const CLI::App* const benchmarking = declare_bench(app, bench);
  const CLI::App* const sweeping = declare_sweep(app, sweep);
  const CLI::App* const helping = declare_help(app, help);
  app.footer(R"(Examples:
  cohist count input/image.npy
  cohist help count)");

  // Flags such as --column need a file, so the whole line is parsed again with one.
  const auto reads_pipe = [&] {
    return should_read_pipe(*counting) || should_read_pipe(*measuring);
  };
  const auto parse_with_pipe = [&] {
    std::vector<std::string> with_pipe = arguments;
    with_pipe.insert(with_pipe.begin() + 1, "-");
    return parse(with_pipe, resumed_folder);
  };

  try {
    app.parse(std::vector(arguments.rbegin(), arguments.rend()));
  } catch (const CLI::CallForVersion& request) {
    return printing(std::string(request.what()) + "\n");
  } catch (const CLI::CallForHelp&) {
    return printing(app.help());
  } catch (const CLI::ParseError& error) {
    if (error.get_name() == "RequiresError" && reads_pipe()) return parse_with_pipe();
    const auto chosen = app.get_subcommands();
    throw InvalidArgument(std::string(error.what()) + " (see cohist " +
                          (chosen.empty() ? "" : chosen.front()->get_name() + " ") + "--help)");
  }
  if (sweeping->parsed()) {
    if (!resumed_folder && only_resumes(*sweeping)) {
      const std::filesystem::path record = std::filesystem::path(sweep.folder) / "machine.json";
      return parse(experiment::sweep::recorded_arguments(record), sweep.folder);
    }
    sweep.arguments = arguments;
    sweep.resume = sweep.resume || resumed_folder;
    sweep.folder = resumed_folder.value_or(sweep.folder);
    return [sweep] { return run_sweep(sweep); };
  }
  if (resumed_folder) throw Error(*resumed_folder + " does not record a sweep");
  if (helping->parsed()) return printing(help_text(app, help));
  if (reads_pipe()) return parse_with_pipe();
  if (counting->parsed()) return [count] { return run_count(count); };
  if (measuring->parsed()) return [stats] { return run_stats(stats); };
  if (showing->parsed()) return [saved] { return run_show(saved); };
  if (merging->parsed()) return [saved] { return run_merge(saved); };
  if (standing_in->parsed()) return [hsti] { return run_hsti(hsti); };
  if (describing->parsed()) return run_info;
  if (generating->parsed()) return [generate] { return run_generate(generate); };
  if (benchmarking->parsed()) return [bench] { return run_bench(bench); };
  throw InvalidArgument(
      "give a command: count, stats, show, merge, hsti, info, generate, bench or sweep (see cohist "
      "--help)");
}

}  // namespace

std::function<int()> parse_arguments(int argc, const char* const* argv) {
  return parse({argv + std::min(argc, 1), argv + argc}, std::nullopt);
}

}  // namespace cohist::cli
