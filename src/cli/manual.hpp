// The man page and the completion for bash, made from the flags' own definitions.
#pragma once

#include <span>
#include <string>
#include <vector>

namespace cohist::cli {

struct FlagHelp {
  std::vector<std::string> names;  ///< with their dashes; none for a positional argument
  std::string value;               ///< such as "N" or "csv|json"; empty for a toggle
  std::string help;
  std::string heading;
};

struct CommandHelp {
  std::string name;
  std::string summary;
  std::vector<FlagHelp> flags;
  std::string examples;
};

[[nodiscard]] std::string man_page(const std::string& summary,
                                   std::span<const CommandHelp> commands);
[[nodiscard]] std::string bash_completion(std::span<const CommandHelp> commands);

}  // namespace cohist::cli
