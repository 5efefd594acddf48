#include "src/cli/manual.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>

#include "cohist/machine.hpp"
#include "cohist/options.hpp"
#include "src/cli/values.hpp"

namespace cohist::cli {
namespace {

/// So that no character or line is taken for a request to the formatter.
std::string roff(std::string_view text) {
  std::string safe = "\\&";
  for (const char letter : text) {
    if (letter == '\\' || letter == '-') safe += '\\';
    safe += letter == '\\' ? 'e' : letter;
    if (letter == '\n') safe += "\\&";
  }
  return safe;
}

std::string man_section(const CommandHelp& command) {
  std::string usage = "cohist " + command.name + " [OPTIONS]";
  std::string flags;
  std::string heading;
  for (const FlagHelp& flag : command.flags) {
    if (flag.names.empty()) {
      usage += " " + flag.value;
    } else if (flag.heading != heading) {
      heading = flag.heading;
      flags += fmt::format(".SS {}\n", roff(heading));
    }
    flags += fmt::format(".TP\n\\fB{}\\fR \\fI{}\\fR\n{}\n",
                         roff(fmt::format("{}", fmt::join(flag.names, ", "))), roff(flag.value),
                         roff(flag.help));
  }
  return fmt::format(".SH {}\n{}.\n{}.PP\n.nf\n{}\n.fi\n", roff(usage), roff(command.summary),
                     flags, roff(command.examples));
}

/// The words that the value may be. Placeholders are in capitals.
std::vector<std::string> words_for(const FlagHelp& flag) {
  if (std::ranges::count(flag.names, "--policy") > 0) return policies();
  std::vector<std::string> words;
  for (const std::string_view word : split_at('|', flag.value)) {
    if (!word.empty() && std::islower(word.front()) != 0) words.emplace_back(word);
  }
  return words;
}

std::string completion_case(const CommandHelp& command) {
  std::vector<std::string> names{"--help"};
  std::string values;
  for (const FlagHelp& flag : command.flags) {
    if (flag.names.empty()) continue;
    names.push_back(flag.names.back());
    if (flag.value.empty()) continue;
    values += fmt::format("        {}) words='{}' ;;\n", fmt::join(flag.names, " | "),
                          fmt::join(words_for(flag), " "));
  }
  return fmt::format(R"(    {})
      [[ $2 != -* ]] || words='{}'
      case $3 in
{}      esac
      ;;
)",
                     command.name, fmt::join(names, " "), values);
}

}  // namespace

std::string man_page(const std::string& summary, std::span<const CommandHelp> commands) {
  std::string page = fmt::format(
      ".TH COHIST 1 \"\" \"cohist {}\"\n.SH NAME\ncohist \\- {}\n.SH SYNOPSIS\n"
      "\\fBcohist\\fR \\fICOMMAND\\fR [\\fIOPTIONS\\fR]\n.PP\nDefaults are in parentheses.\n",
      version(), summary);
  for (const CommandHelp& command : commands) page += man_section(command);
  return page +
         ".SH EXIT STATUS\n0 on success, 2 if the command line is wrong, and 1 if the work "
         "fails.\n";
}

std::string bash_completion(std::span<const CommandHelp> commands) {
  std::vector<std::string> names;
  std::string cases;
  for (const CommandHelp& command : commands) {
    names.push_back(command.name);
    cases += completion_case(command);
  }
  return fmt::format(
      R"(# Completion of cohist for bash. Where it offers no word, bash offers file names.
_cohist() {{
  local words=
  case ${{COMP_WORDS[1]}} in
{}  esac
  if ((COMP_CWORD == 1)) || [[ $3 == help && $2 != -* ]]; then words='{}'; fi
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$2")
}}
complete -o default -F _cohist cohist
)",
      cases, fmt::join(names, " "));
}

}  // namespace cohist::cli
