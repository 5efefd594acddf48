#include "src/experiment/sweep/record.hpp"

#include <fmt/format.h>
#include <sys/utsname.h>

#include <fstream>
#include <nlohmann/json.hpp>

#include "src/io/file_error.hpp"
#include "src/io/text.hpp"
#include "support/host.hpp"

namespace cohist::experiment::sweep {
namespace {

using Json = nlohmann::ordered_json;

constexpr int format_version = 2;

std::string text_of(const Json& json, int indent = -1) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

std::string quoted(const std::string& word) {
  constexpr const char* plain =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+.,:/=";
  if (!word.empty() && word.find_first_not_of(plain) == std::string::npos) return word;
  std::string text = "'";
  for (const char letter : word) text += letter == '\'' ? "'\\''" : std::string(1, letter);
  return text + "'";
}

/// Calls `use` with the file's contents, and turns whatever is amiss with them into a FileError.
template <class Use>
auto with_saved(const std::string& path, const Use& use) {
  std::ifstream file(path);
  if (!file) throw io::FileError(path);
  try {
    const Json saved = Json::parse(file);
    if (saved.at("format").get<int>() > format_version)
      throw io::FileError(path, "a later cohist wrote it");
    return use(saved);
  } catch (const Json::exception& error) {
    throw io::FileError(path, std::string("it is not as cohist sweep wrote it: ") + error.what());
  }
}

}  // namespace

std::string command_line(const std::vector<std::string>& arguments) {
  std::string line = "cohist";
  for (const std::string& argument : arguments) line.append(" ").append(quoted(argument));
  return io::valid_text(line);
}

std::string record_json(const Record& record) {
  const Machine& machine = record.machine;
  utsname system{};
  uname(&system);
  Json gpus = Json::array();
  for (const GpuInfo& gpu : machine.gpus) {
    gpus.push_back({{"name", gpu.name},
                    {"compute_capability", gpu.compute_capability},
                    {"multiprocessors", gpu.multiprocessors},
                    {"memory_bytes", gpu.memory_bytes}});
  }
  Json json{{"format", format_version},
            {"version", version()},
            {"command", command_line(record.arguments)},
            {"arguments", record.arguments},
            {"seed", record.seed},
            {"conditions", record.conditions},
            {"cpu", machine.cpu},
            {"cores", machine.cores},
            {"instruction_set", machine.instruction_set},
            {"memory_bytes", support::physical_memory_bytes()},
            {"system", fmt::format("{} {} {}", system.sysname, system.release, system.machine)},
            {"gpus", gpus},
            {"driver", machine.gpus.empty() ? Json() : Json(machine.gpus.front().driver)}};
  // JSON's strings are UTF-8, and a file's name need not be.
  if (Json::parse(text_of(record.arguments)) != Json(record.arguments)) {
    for (const std::string& argument : record.arguments)
      json["argument_bytes"].push_back(
          std::vector<unsigned char>(argument.begin(), argument.end()));
  }
  return text_of(json, 1) + "\n";
}

void check_same_experiment(const std::string& path, const Record& record) {
  const Json now = Json::parse(record_json(record));
  with_saved(path, [&](const Json& saved) {
    const auto compare = [&](const std::string& name, const Json& then, const Json& present) {
      if (then == present) return;
      throw io::FileError(path, fmt::format("the runs so far had {} {}, not {}; start a new folder",
                                            name, text_of(then), text_of(present)));
    };
    for (const char* name : {"seed", "cpu", "cores", "instruction_set", "gpus"})
      compare(name, saved.at(name), now.at(name));
    for (const auto& [name, value] : saved.at("conditions").items()) {
      compare(name, value, now.at("conditions").value(name, Json()));
    }
  });
}

std::vector<std::string> recorded_arguments(const std::string& path) {
  return with_saved(path, [](const Json& saved) {
    if (!saved.contains("argument_bytes"))
      return saved.at("arguments").get<std::vector<std::string>>();
    std::vector<std::string> arguments;
    for (const Json& argument : saved.at("argument_bytes")) {
      const auto bytes = argument.get<std::vector<unsigned char>>();
      arguments.emplace_back(bytes.begin(), bytes.end());
    }
    return arguments;
  });
}

}  // namespace cohist::experiment::sweep
