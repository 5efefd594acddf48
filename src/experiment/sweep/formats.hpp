// A sweep's results as CSV, text and HTML.
#pragma once

#include <span>
#include <string>

#include "src/experiment/sweep/results.hpp"

namespace cohist::experiment::sweep {

[[nodiscard]] std::string summary_csv(const SweepResults& results);
[[nodiscard]] std::string skipped_csv(const SweepResults& results);

/// For the terminal: the table, what was skipped, and last the winner of each workload.
[[nodiscard]] std::string sweep_text(const SweepResults& results);

/// A page that needs no other file.
[[nodiscard]] std::string sweep_html(const SweepResults& results,
                                     std::span<const Picture> pictures);

/// The settings in which the outcomes differ, and always alpha.
[[nodiscard]] std::vector<Setting> telling_settings(const SweepResults& results);

}  // namespace cohist::experiment::sweep
