// The only file that includes CLI11, which is slow to compile.
#include "src/cli/arguments.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/stat.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <filesystem>
#include <limits>
#include <memory>
#include <string>

#include "cohist/error.hpp"
#include "cohist/machine.hpp"
#include "src/cli/commands.hpp"
#include "src/cli/console.hpp"
#include "src/cli/manual.hpp"
#include "src/cli/sweep_values.hpp"
#include "src/cli/values.hpp"
#include "src/experiment/sweep/record.hpp"
#include "src/io/text.hpp"
#include "src/report/wording.hpp"
#include "support/limits.hpp"

namespace cohist::cli {
namespace {

using Text = const std::string&;
using experiment::sweep::Setting;

constexpr std::uint64_t any_size = std::uint64_t{1} << 60;

/// Declares a command's flags under headings.
class Flags {
 public:
  explicit Flags(CLI::App* command) : command_(command) {}

  void heading(const char* title) { heading_ = title; }

  CLI::Option* text(Text names, const char* value, Text help,
                    const std::function<void(Text)>& set) {
    return command_->add_option_function<std::string>(names, set, help)
        ->type_name(value)
        ->group(heading_);
  }

  template <class Integer = std::uint64_t, class Target>
  CLI::Option* size(Text names, const char* value, Text help, Target& target, std::uint64_t least,
                    std::uint64_t most) {
    return text(names, value, help, [&target, names, least, most](Text given) {
      target =
          static_cast<Integer>(parse_size(names.substr(names.rfind("--")), given, least, most));
    });
  }

  CLI::Option* range(Text help, std::optional<experiment::NumberPair>& target) {
    const auto set = [&target](const std::pair<std::string, std::string>& ends) {
      target = {parse_number("--range", ends.first), parse_number("--range", ends.second)};
    };
    return command_->add_option_function<std::pair<std::string, std::string>>("--range", set, help)
        ->type_name("LO HI")
        ->group(heading_);
  }

  CLI::Option* choice(Text name, const char* value, Text help, std::string& target,
                      const std::vector<std::string>& allowed) {
    return text(name, value, help, [&target](Text given) { target = given; })
        ->check(CLI::IsMember(allowed).description(""));
  }

  void list(Text name, Text help, std::vector<std::string>& target) {
    command_->add_option(name, target, help)->delimiter(',')->type_name("A,B")->group(heading_);
  }

  CLI::Option* toggle(Text name, Text help, bool& target) {
    return command_->add_flag(name, target, help)->group(heading_);
  }

  template <class Enum, class Target>
  void named(Text name, Text help, Target& target) {
    const std::string names = fmt::format("{}", fmt::join(report::all_names(Enum{}), "|"));
    text(name, names.c_str(), help,
         [&target, name](Text given) { target = report::parse_name<Enum>(name, given); });
  }

  void methods(Options& options) {
    named<Worklist>("--worklist", "Who claims for the GPU: its blocks, or a host thread",
                    options.worklist);
    size("--chunk", "BYTES", "The unit of a claim, such as 64K", options.chunk_bytes, 1,
         support::max_chunk_bytes);
    text("--policy", "NAME[:KEY=VALUE]",
         fmt::format("How much a worker claims at a time: {} (adaptive)",
                     fmt::join(policies(), ", "))
             .c_str(),
         [&options](Text given) { options.policy = given; });
    named<Kernel>("--kernel", "How GPU blocks count (tuned)", options.kernel);
    named<Partition>("--partition", "What alpha divides: the samples, or the bins (input)",
                     options.partition);
  }

  void axes(AxisFlags& axes) {
    text("-b,--bins", "N[,N]", "Equal bins (256; one per value for 8-bit data)",
         [&axes](Text given) { axes.add_bins(given); })
        ->trigger_on_parse();
    command_
        ->add_option_function<std::pair<std::string, std::string>>(
            "--range", [&axes](const auto& ends) { axes.add_range(ends.first, ends.second); },
            "The outer edges (the data's finite range)")
        ->type_name("LO HI")
        ->group(heading_)
        ->trigger_on_parse();
    text("--bits", "B[,B]", "An integer axis over [0, 2^B)", [&axes](Text given) {
      axes.add_bits(given);
    })->trigger_on_parse();
    text("--edges", "A,B,C",
         "Bins between these edges. These four flags go for all\naxes, or come once for each, with "
         "auto to leave one out",
         [&axes](Text given) { axes.add_edges(given); })
        ->trigger_on_parse();
  }

  /// All but the bins, whose option is given.
  void axis(experiment::AxisRule& rule, CLI::Option* bins) {
    auto* ends = range("The outer edges (the data's finite range)", rule.range);
    auto* bits = size<unsigned>("--bits", "B", "An integer axis over [0, 2^B)", rule.bits, 1, 64);
    text("--edges", "A,B,C", "Bins between these edges", [&rule](Text given) {
      rule.edges = parse_numbers("--edges", given);
    })->excludes(bins, ends, bits->excludes(ends));
  }

  void source(CLI::Option* files, std::optional<std::string>& preset, io::ReadOptions& raw) {
    auto* dtype = text("--dtype", "T",
                       "Headerless samples: u8 i8 u16 i16 u32 i32 u64 i64\nf16 bf16 f32 f64; "
                       "append be for big-endian",
                       [&raw](Text given) { raw.data_type = io::parse_data_type(given); });
    size("--offset", "BYTES", "Bytes to skip", raw.offset, 0, any_size)->needs(dtype, files);
    text("--preset", "chai|bytes|ints|rodinia", "A classic workload, in place of a file",
         [&preset](Text given) { preset = given; })
        ->excludes(files, dtype);
    text("--column", "NAME|N", "A table's column, counted from 1", [&raw](Text given) {
      raw.columns.push_back(given);
    })->needs(files);
    text("--separator", "C", "Between a table's cells: a character, tab or space (as found)",
         [&raw](Text given) { raw.separator = parse_separator(given); });
    text("--decimal", ".|,", "A table's decimal mark (as found)", [&raw](Text given) {
      raw.decimal_mark = given.front();
    })->check(CLI::IsMember({".", ","}).description(""));
    text("--quote", "C|none", "What encloses a table's cells (\")", [&raw](Text given) {
      if (given.size() != 1 && given != "none")
        throw InvalidArgument("--quote is one character, or none");
      raw.quote = given == "none" ? '\0' : given.front();
    });
    text("--header", "N|none", "The line that has a table's names (as found)", [&raw](Text given) {
      raw.header = given == "none" ? 0 : parse_size("--header", given, 1, any_size);
    });
    size("--skip-rows", "N", "Rows to leave out under the header (units, as found)", raw.skip_rows,
         0, any_size);
    size("--skip-footer", "N", "Rows to leave out at the end (notes, as found)", raw.skip_footer, 0,
         any_size);
    text("--comment", "TEXT", "Leave out lines that begin with this (# and a blank)",
         [&raw](Text given) { raw.comment = given; });
    text("--missing", "WORD", "One more word for no value; may be repeated", [&raw](Text given) {
      raw.missing.push_back(given);
    })->trigger_on_parse();
    text("--encoding", "NAME", "A table's encoding (UTF-8, or as its byte-order mark says)",
         [&raw](Text given) { raw.encoding = given; });
    text("--channel", "N|each", "An image's channel, by name or counted from 1 (each)",
         [&raw](Text given) { raw.channels.push_back(given); })
        ->needs(files);
  }

  void ignore(CLI::Option* files, io::ReadOptions& reading) {
    text("--ignore", "VALUE|nodata", "Leave out this value, or what the file marks as no data",
         [&reading](Text given) {
           reading.ignores_marked = io::same_in_any_case(given, "nodata");
           if (!reading.ignores_marked) reading.ignore = parse_number("--ignore", given);
         })
        ->needs(files);
  }

  void who_counts(Options& options) {
    heading("Who counts");
    text("-a,--alpha", "X",
         "0 to 1: the CPU's share. dynamic: the shared worklist.\nauto: the fastest (default)",
         [&options](Text given) { options.split = parse_alpha(given); });
    size<unsigned>("-t,--threads", "N", "CPU workers; 0 for none (all usable cores)",
                   options.threads, 0, support::max_threads);
    text("-d,--device", "N[,N]|none", "The GPUs (0)",
         [&options](Text given) { options.devices = parse_devices(given); });
    size<unsigned>("-g,--blocks", "N", "GPU blocks (as many as run at once)", options.blocks, 0,
                   support::max_blocks);
    size<unsigned>("-i,--block-threads", "N", "Threads in a block (1024)", options.block_threads, 1,
                   support::max_block_threads);
    methods(options);
  }

  void presentation(Presentation& asked) {
    choice("--format", "chart|csv|json", "What to print (chart)", asked.format,
           {"chart", "csv", "json"});
    toggle("--log-y", "Draw the counts on a logarithmic scale", asked.view.log_y);
    toggle("--cumulative", "Draw the samples up to each bin's end", asked.view.cumulative);
    text("--title", "TEXT", "A heading for the chart and the figure",
         [&asked](Text given) { asked.view.title = io::valid_text(given); });
    text("--x-label", "TEXT", "The name of the first axis (the column's)",
         [&asked](Text given) { asked.x_label = io::valid_text(given); });
    text("-o,--output", "FILE",
         "Also write FILE.csv, .npy, .svg, or .json in the UHI format;\nmay be repeated",
         [&asked](Text given) { asked.outputs.push_back(given); })
        ->trigger_on_parse();
  }

 private:
  CLI::App* command_;
  std::string heading_ = CLI::OptionDefaults().get_group();
};

CLI::App* declare_count(CLI::App& app, CountRequest& request) {
  CLI::App* command =
      app.add_subcommand("count", "Make one histogram of images, tables, .npy or headerless files");
  auto* files =
      command->add_option("FILE", request.files, "Files of one sample type; - is standard input")
          ->type_name("");
  Flags flags(command);
  flags.heading("What to count");
  flags.axes(request.axes);
  flags.toggle("--clamp", "Put underflow and overflow into the end bins", request.clamp);
  flags.toggle("--log", "Space the edges logarithmically", request.axes.logarithmic);
  flags.ignore(files, request.reading);
  flags.source(files, request.preset, request.reading);
  for (const char* name : {"--column", "--channel"}) {
    CLI::Option* option = command->get_option(name)->trigger_on_parse();
    option->description(option->get_description() + "\nGive it again for each further axis");
  }
  flags
      .text("--weights", "NAME|N", "The table's column that has each row's weight",
            [&](Text given) { request.reading.weights = given; })
      ->needs(files);

  flags.who_counts(request.options);
  flags.named<Memory>("--place", "Copy the input into this kind of memory first (pageable)",
                      request.place);
  flags.toggle("--verify", "Compare with a plain serial count", request.verify);

  flags.heading("Output");
  flags.presentation(request.presentation);
  flags.text("--trace", "FILE", "Write a Chrome/Perfetto trace of the run",
             [&](Text given) { request.trace = given; });
  command->footer(R"(Examples:
  cohist count input/image.npy
  cohist count table.csv --column depth --bins 100 --range -1 1 --format csv
  cohist count table.csv --column x --column y --weights mass --bins 40,20
  cohist count scans/*.tif --ignore 0 --log-y -o plot.svg
  cohist count frame.raw --dtype u16be --bits 12 --alpha dynamic --verify
  cohist count --preset bytes --alpha dynamic --policy guided --trace trace.json)");
  return command;
}

CLI::App* declare_stats(CLI::App& app, StatsRequest& request) {
  CLI::App* command =
      app.add_subcommand("stats", "Give the exact range, mean, deviation and percentiles of files");
  auto* files =
      command
          ->add_option("FILE", request.input.files, "Files of one sample type; - is standard input")
          ->type_name("");
  Flags flags(command);
  flags.heading("What to measure");
  flags.text("--percentiles", "P,P", "From 0 to 100 (1,5,25,50,75,95,99)", [&](Text given) {
    const auto parts = split_at(',', given);
    request.percentiles.assign(parts.begin(), parts.end());
  });
  flags.toggle("--each-file", "A row for each file, in place of one for all", request.each_file);
  flags.ignore(files, request.input.reading);
  flags.source(files, request.input.preset, request.input.reading);
  flags.who_counts(request.input.options);
  flags.heading("Output");
  flags.choice("--format", "table|csv|json", "What to print (table)", request.format,
               {"table", "csv", "json"});
  command->footer(R"(Examples:
  cohist stats input/image.npy --percentiles 0.1,50,99.9
  cohist stats scans/*.tif --each-file --ignore 0 --format csv
  du -s * | cohist stats --column 1)");
  return command;
}

CLI::App* declare_show(CLI::App& app, SavedRequest& request) {
  CLI::App* command =
      app.add_subcommand("show", "Draw or convert a saved histogram, or overlay several");
  command->add_option("FILE", request.files, "What count -o FILE.json wrote")
      ->required()
      ->type_name("");
  Flags flags(command);
  flags.range("Keep only the bins that reach into this range", request.range);
  flags.presentation(request.presentation);
  command->footer(R"(Examples:
  cohist show h.json --log-y -o plot.svg
  cohist show before.json after.json --range 0 500 --title Depth -o both.svg)");
  return command;
}

CLI::App* declare_merge(CLI::App& app, SavedRequest& request) {
  CLI::App* command =
      app.add_subcommand("merge", "Add up saved histograms that have the same axes");
  command->add_option("FILE", request.files, "What count -o FILE.json wrote")
      ->required()
      ->type_name("");
  Flags(command).presentation(request.presentation);
  command->footer("Examples:\n  cohist merge a.json b.json -o sum.json");
  return command;
}

CLI::App* declare_hsti(CLI::App& app, HstiRequest& request) {
  CLI::App* command = app.add_subcommand("hsti", "Stand in for Chai's HSTI benchmark");
  command->option_defaults()->take_last();  // as Chai's getopt does
  Flags flags(command);
  flags.size<int>("-d,--device", "N", "The GPU (0)", request.device, 0, 1023);
  flags.size<unsigned>("-i,--block-threads", "N", "Threads in a block; 0 leaves the GPU out (256)",
                       request.block_threads, 0, support::max_block_threads);
  flags.size<unsigned>("-g,--blocks", "N", "GPU blocks; 0 leaves the GPU out (16)", request.blocks,
                       0, support::max_blocks);
  flags.size<unsigned>("-t,--threads", "N", "CPU threads; 0 leaves the CPU out (4)",
                       request.threads, 0, support::max_threads);
  flags.size<unsigned>("-w,--warm-ups", "N", "Untimed runs (5)", request.warm_ups, 0, 1 << 30);
  flags.size<unsigned>("-r,--reps", "N", "Timed runs (50)", request.repetitions, 1, 1 << 30);
  flags.text("-a,--alpha", "X", "The CPU's share; outside [0, 1] is dynamic (0.2)",
             [&](Text given) { request.split = parse_alpha(given); });
  flags.size("-n,--samples", "N", "Pixels (1572864)", request.samples, 1, any_size);
  flags.size("-b,--bins", "N", "Bins over [0, 4096) (256)", request.bins, 1, max_bins);
  flags.text(
      "-f,--file", "FILE",
      "Headerless big-endian 16-bit pixels\n(input/image_VanHateren.iml, or a generated image)",
      [&](Text given) { request.file = given; });
  flags.methods(request.methods);
  command->footer(R"(Examples:
  cohist hsti -a 0.5 -t 8
  cohist hsti -a -1 -n 256M -g 132 -i 1024 -r 10)");
  return command;
}

CLI::App* declare_generate(CLI::App& app, GenerateRequest& request) {
  CLI::App* command = app.add_subcommand("generate", "Write seeded test data");
  Flags flags(command);
  experiment::GeneratorSpec& spec = request.spec;
  flags.text("DISTRIBUTION", "", "uniform (default), constant, normal, zipf, spike or image",
             [&](Text given) { spec.distribution = experiment::parse_distribution(given); });
  flags
      .text("-o,--output", "FILE", "FILE.npy, a headerless file, or - for standard output",
            [&](Text given) { request.output = given; })
      ->required();
  flags.size("-n,--samples", "N", "Samples, such as 1e6 or 2G (1572864)", request.samples, 0,
             any_size);
  flags.text("--dtype", "T", "As for count (u8; u16 for an image)",
             [&](Text given) { request.data_type = io::parse_data_type(given); });
  auto* range =
      flags.range("Values in [LO, HI) (all integers; floats in [0, 1))", request.values.range);
  flags
      .size<unsigned>("--bits", "B", "Values in [0, 2^B) (12 for an image)", request.values.bits, 1,
                      64)
      ->excludes(range);
  flags.size("--width", "N", "Pixels in an image's row (1536)", spec.width, 1, 1U << 31);
  flags.size("--seed", "N", "Another seed gives other samples (1)", spec.seed, 0,
             std::numeric_limits<std::uint64_t>::max());
  command->footer(R"(Examples:
  cohist generate uniform -n 2G -o bytes.npy
  cohist generate normal --dtype f32 --range -4 4 -n 1e6 -o normal.npy
  cohist generate image --dtype u16be -o image.raw)");
  return command;
}

CLI::App* declare_bench(CLI::App& app, BenchRequest& request) {
  CLI::App* command =
      app.add_subcommand("bench", "Time cohist beside its peers and the machine's limits");
  Flags flags(command);
  experiment::bench::Settings& settings = request.settings;
  flags.toggle("--quick", "Fewer cases and repetitions: under two minutes", settings.quick);
  flags.list(
      "--suite",
      "Only these of device, pinned, pageable, cpu, core, sizes,\nshared, latency, trace, files",
      settings.suites);
  flags.list("--case",
             "Only these of u8/256, u16/4096, u16/65536, u32/256,\nf32/1024, f64/1024, "
             "f32/edges, u32/1048576",
             settings.cases);
  flags.list("--data", "These distributions (uniform, constant, image, spike)",
             settings.distributions);
  flags.size("--size", "BYTES", "The large input (2G; 4G in device memory)", settings.bytes,
             1 << 20, std::uint64_t{4} << 30);
  flags.size<unsigned>("--reps", "N", "Timed runs at least (6; 3 with --quick)",
                       settings.repetitions, 1, 10000);
  flags.choice("--format", "table|json", "What to print (table)", request.format,
               {"table", "json"});
  flags.text("-o,--output", "FILE", "Also write the JSON to FILE",
             [&](Text given) { request.output = given; });
  command->footer(R"(Examples:
  cohist bench --quick
  cohist bench --suite pinned --case u8/256 --data uniform -o results.json)");
  return command;
}

CLI::App* declare_sweep(CLI::App& app, SweepRequest& request) {
  CLI::App* command =
      app.add_subcommand("sweep", "Time every combination of some settings, and plot the results");
  Flags flags(command);
  const auto values = [&](Setting setting, Text other_names, Text help) {
    return flags.text(
        other_names + flag_of(setting), "LIST", help,
        [&request, setting](Text given) { request.grid[setting] = parse_values(setting, given); });
  };
  auto* file = flags.text("FILE", "", "Count this in place of generated data",
                          [&](Text given) { request.file = given; });

  flags.heading("Settings, each a list such as 1,2,4 or 0:1:0.1 or 1K:1M:x4");
  values(Setting::alpha, "-a,",
         "The CPU's share, dynamic or auto\n(dynamic; 0:1:0.1 too if nothing else is swept)");
  values(Setting::policy, "",
         fmt::format("{}, or with parameters, such as guided:k=2 (adaptive)",
                     fmt::join(policies(), ", ")));
  values(Setting::kernel, "", "global, block, warp, tuned (tuned)");
  values(Setting::worklist, "", "shared, host, default");
  values(Setting::partition, "", "input, output (input)");
  values(Setting::threads, "-t,", "CPU workers (all usable cores)");
  values(Setting::blocks, "-g,", "GPU blocks, or default");
  values(Setting::block_threads, "-i,", "Threads in a block, or default");
  values(Setting::chunk, "", "Bytes in the unit of a claim, or default");
  auto* bins = values(Setting::bins, "-b,", "Bins (256, or the preset's)");
  values(Setting::size, "", "Bytes of input (100M, or all of the preset or file)");
  values(Setting::distribution, "", "uniform, constant, normal, zipf, spike, image")
      ->excludes(file);
  values(Setting::place, "", "pageable, pinned, device (pinned with a GPU)");
  values(Setting::load, "",
         "Other processes that each keep a core busy (0);\n4@0.5 starts four halfway through each "
         "run");

  flags.heading("What to count; generated data has the --dtype and fills the --range or --bits");
  flags.source(file, request.preset, request.reading);
  flags.axis(request.axis, bins);

  flags.heading("Procedure");
  experiment::sweep::Procedure& procedure = request.procedure;
  flags.size<unsigned>("-r,--reps", "N", "Timed runs of each combination (9)",
                       procedure.repetitions, 1, 10000);
  flags.size<unsigned>("-w,--warm-ups", "N", "Untimed runs of each at the start (2)",
                       procedure.warm_ups, 0, 10000);
  flags.size("--seed", "N", "Of the data and the order (1)", procedure.seed, 0,
             std::numeric_limits<std::uint64_t>::max());
  flags.text("-d,--device", "N[,N]|none", "The GPUs (0)",
             [&](Text given) { procedure.devices = parse_devices(given); });
  flags.toggle("--energy", "Measure joules too, which takes a second for each run",
               procedure.energy);
  flags.text("-o,--output", "FOLDER", "Where the results go (results)",
             [&](Text given) { request.folder = given; });
  flags.toggle("--resume", "Go on with the folder's sweep; with no other flag, as it began",
               request.resume);
  flags.text("--trace", "FILE", "Write a Chrome/Perfetto trace of the run that is drawn",
             [&](Text given) { request.trace = given; });
  command->footer(R"(Examples:
  cohist sweep --preset bytes --alpha 0:1:0.1,dynamic --threads 4,16 --reps 9 -o results/
  cohist sweep input/image.npy --policy static,fixed,guided,adaptive --chunk 1K:256K:x4
  cohist sweep --resume -o results/)");
  return command;
}

struct HelpRequest {
  std::string command;
  bool man = false;
  bool completion = false;
};

CLI::App* declare_help(CLI::App& app, HelpRequest& request) {
  CLI::App* command =
      app.add_subcommand("help", "Describe a command, or print the man page or the completion");
  auto* name = command->add_option("COMMAND", request.command, "Such as count")->type_name("");
  Flags flags(command);
  auto* man = flags.toggle("--man", "The man page", request.man)->excludes(name);
  flags.toggle("--completion", "The completion for bash", request.completion)->excludes(name, man);
  command->footer(R"-(Examples:
  cohist help count
  cohist help --man | man -l -
  source <(cohist help --completion))-");
  return command;
}

/// Prints the examples as they are written. CLI11 2.5 and later would wrap them as prose.
class HelpFormatter final : public CLI::Formatter {
 public:
  std::string make_footer(const CLI::App* /*command*/) const override { return {}; }

  std::string make_help(const CLI::App* command, std::string name,
                        CLI::AppFormatMode mode) const override {
    std::string help = Formatter::make_help(command, std::move(name), mode);
    help.erase(help.find_last_not_of('\n') + 1);
    return help + (command->get_footer().empty() ? "" : "\n\n") + command->get_footer() + "\n";
  }
};

std::vector<CommandHelp> describe_commands(const CLI::App& app) {
  std::vector<CommandHelp> commands;
  for (const CLI::App* command : app.get_subcommands({})) {
    CommandHelp& help = commands.emplace_back(
        CommandHelp{command->get_name(), command->get_description(), {}, command->get_footer()});
    for (const CLI::Option* option : command->get_options()) {
      if (option == command->get_help_ptr()) continue;
      FlagHelp& flag = help.flags.emplace_back(
          FlagHelp{{},
                   option->get_positional() ? option->get_name() : option->get_type_name(),
                   option->get_description(),
                   option->get_group()});
      if (option->get_expected_max() == 0) flag.value.clear();
      for (Text name : option->get_snames()) flag.names.push_back("-" + name);
      for (Text name : option->get_lnames()) flag.names.push_back("--" + name);
    }
  }
  return commands;
}

std::string help_text(const CLI::App& app, const HelpRequest& request) {
  const std::vector<CommandHelp> commands = describe_commands(app);
  if (request.man) return man_page(app.get_description(), commands);
  if (request.completion) return bash_completion(commands);
  if (request.command.empty())
    return HelpFormatter().make_help(&app, app.get_name(), CLI::AppFormatMode::Normal);
  std::vector<std::string_view> names(commands.size());
  std::ranges::transform(commands, names.begin(), &CommandHelp::name);
  (void)report::index_of_name("COMMAND", request.command, names);
  return app.get_subcommand(request.command)->help(app.get_name());
}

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
  app.formatter(std::make_shared<HelpFormatter>());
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
