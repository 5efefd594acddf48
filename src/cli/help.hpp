// `cohist help`, and the layout of every command's --help.
#pragma once

#include <CLI/CLI.hpp>
#include <memory>
#include <string>

namespace cohist::cli {

struct HelpRequest {
  std::string command;
  bool man = false;
  bool completion = false;
};

CLI::App* declare_help(CLI::App& app, HelpRequest& request);

[[nodiscard]] std::shared_ptr<CLI::Formatter> help_formatter();

[[nodiscard]] std::string help_text(const CLI::App& app, const HelpRequest& request);

}  // namespace cohist::cli
