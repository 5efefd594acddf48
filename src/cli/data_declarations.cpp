// The flags of the commands for people's own data.
#include "src/cli/declarations.hpp"
#include "src/cli/flags.hpp"

namespace cohist::cli {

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
  flags.source(files, request.preset, request.reading);
  for (const char* name : {"--column", "--channel"}) {
    CLI::Option* option = command->get_option(name)->trigger_on_parse();
    option->description(option->get_description() + "\nGive it again for each further axis");
  }
  flags
      .text("--weights", "NAME|N", "The table's column that has each row's weight",
            [&](Text given) { request.reading.weights = given; })
      ->needs(files);
  flags.group_by("A channel for each text in this column", request.reading)->needs(files);

  flags.heading("Output");
  flags.presentation(request.presentation);

  flags.who_counts(request.options);
  flags.named<Memory>("--place", "Copy the input into this kind of memory first (pageable)",
                      request.place);
  flags.toggle("--verify", "Compare with a plain serial count", request.verify);
  flags.text("--trace", "FILE", "Write a Chrome/Perfetto trace of the run",
             [&](Text given) { request.trace = given; });
  command->footer(R"(Examples:
  cohist count input/image.npy
  cohist count table.csv --column depth --bins 100 --range -1 1 --format csv
  cohist count table.csv --column x --column y --weights mass --bins 40,20
  cohist count log.csv --column ms --log --group-by endpoint -o by-endpoint.svg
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
  flags.source(files, request.input.preset, request.input.reading);
  request.input.reading.measures_columns = true;
  CLI::Option* column = command->get_option("--column")->trigger_on_parse();
  column->description(column->get_description() + "; may be repeated");
  auto* groups =
      flags.group_by("A row for each text in this column", request.input.reading)->needs(files);
  flags
      .text("--labels", "FILE", "A row for each label of this segmentation",
            [&](Text given) { request.input.reading.labels = given; })
      ->needs(files)
      ->excludes(groups);
  flags.heading("Output");
  flags.choice("--format", "table|csv|json", "What to print (table)", request.format,
               {"table", "csv", "json"});
  flags.who_counts(request.input.options);
  command->footer(R"(Examples:
  cohist stats input/image.npy --percentiles 0.1,50,99.9
  cohist stats scans/*.tif --each-file --ignore 0 --format csv
  cohist stats log.csv.gz --column ms --group-by endpoint --group-by status
  cohist stats cells.tif --labels segments.tif --format csv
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

}  // namespace cohist::cli
