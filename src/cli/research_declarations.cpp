// The flags of the commands for experiments.
#include <limits>

#include "src/cli/declarations.hpp"
#include "src/cli/flags.hpp"
#include "src/cli/sweep_values.hpp"

namespace cohist::cli {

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
  using experiment::sweep::Setting;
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

}  // namespace cohist::cli
