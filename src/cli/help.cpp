#include "src/cli/help.hpp"

#include <algorithm>

#include "src/cli/flags.hpp"
#include "src/cli/manual.hpp"

namespace cohist::cli {
namespace {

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

}  // namespace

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

std::shared_ptr<CLI::Formatter> help_formatter() {
  return std::make_shared<HelpFormatter>();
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

}  // namespace cohist::cli
