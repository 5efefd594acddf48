// The kinds of flag, and the sets of flags that several commands have.
#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <CLI/CLI.hpp>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "cohist/error.hpp"
#include "src/cli/commands.hpp"
#include "src/cli/values.hpp"
#include "src/io/text.hpp"
#include "src/report/wording.hpp"
#include "support/limits.hpp"

namespace cohist::cli {

using Text = const std::string&;

inline constexpr std::uint64_t any_size = std::uint64_t{1} << 60;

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
    size("--skip-footer", "N", "Rows to leave out at the end (totals and notes, as found)",
         raw.skip_footer, 0, any_size);
    text("--comment", "TEXT", "Leave out lines that begin with this (# and a blank)",
         [&raw](Text given) { raw.comment = given; });
    text("--missing", "WORD", "One more word or number for no value; may be repeated",
         [&raw](Text given) { raw.missing.push_back(given); })
        ->trigger_on_parse();
    text("--encoding", "NAME", "A table's encoding (UTF-8, or as its byte-order mark says)",
         [&raw](Text given) { raw.encoding = given; });
    text("--channel", "N|each", "An image's channel, by name or counted from 1 (each)",
         [&raw](Text given) { raw.channels.push_back(given); })
        ->needs(files);
    text("--ignore", "VALUE|nodata|none",
         "Leave out this value, or transparent pixels, beside what\nthe file marks as no data. "
         "none counts everything",
         [&raw](Text given) { parse_ignore(given, raw); })
        ->needs(files);
  }

  CLI::Option* group_by(Text help, io::ReadOptions& raw) {
    return text("--group-by", "NAME|N", help + "; may be repeated",
                [&raw](Text given) { raw.group_by.push_back(given); })
        ->trigger_on_parse();
  }

  void who_counts(Options& options) {
    heading("Who counts");
    text(
        "-a,--alpha", "X",
        "0 to 1: the CPU's share. dynamic: each side at its own pace.\nauto: the fastest (default)",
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

}  // namespace cohist::cli
