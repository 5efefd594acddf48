#pragma once

#include <deque>
#include <optional>
#include <string>

#include "src/cli/commands.hpp"
#include "src/io/output.hpp"
#include "src/report/result.hpp"

namespace cohist::cli {

/// Saves and prints a result as asked. Make it before the work, so that a wrong path is found at
/// once.
class Presenter {
 public:
  /// No output may be one of the `inputs`, or the `trace`.
  Presenter(const Presentation& asked, const std::vector<std::string>& inputs,
            const std::optional<std::string>& trace = {});

  /// The numbers are those of `result`, and the pictures those of `drawn`. `run` is null for a
  /// histogram that was loaded. Both get the label that was asked for.
  void present(report::Result& result, report::Result& drawn, const Report* run = nullptr,
               std::size_t sample_bytes = 0);

  /// Throws InvalidArgument if so many cannot be drawn as asked.
  void check_axes(std::size_t axes) const;

 private:
  void save(std::size_t index, const report::Result& result);

  const Presentation& asked_;
  std::deque<io::Output> saved_;
};

}  // namespace cohist::cli
