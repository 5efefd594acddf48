// machine.json: where, and of what, a sweep's runs were made.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "cohist/machine.hpp"

namespace cohist::experiment::sweep {

struct Record {
  Machine machine;
  std::vector<std::string> arguments;  ///< after "cohist"
  std::uint64_t seed = 1;

  /// What all runs have in common, though runs.csv has no column for it.
  std::map<std::string, std::string> conditions;
};

/// As a shell would need it.
[[nodiscard]] std::string command_line(const std::vector<std::string>& arguments);

[[nodiscard]] std::string record_json(const Record& record);

/// Throws FileError, naming the difference, unless the runs of both can stand in one table.
void check_same_experiment(const std::string& path, const Record& record);

/// Throws FileError.
[[nodiscard]] std::vector<std::string> recorded_arguments(const std::string& path);

}  // namespace cohist::experiment::sweep
