// Each adds a command to `app`, whose flags fill in the request.
#pragma once

#include <CLI/CLI.hpp>

#include "src/cli/commands.hpp"

namespace cohist::cli {

// In data_declarations.cpp.
CLI::App* declare_count(CLI::App& app, CountRequest& request);
CLI::App* declare_stats(CLI::App& app, StatsRequest& request);
CLI::App* declare_show(CLI::App& app, SavedRequest& request);
CLI::App* declare_merge(CLI::App& app, SavedRequest& request);

// In research_declarations.cpp.
CLI::App* declare_hsti(CLI::App& app, HstiRequest& request);
CLI::App* declare_generate(CLI::App& app, GenerateRequest& request);
CLI::App* declare_bench(CLI::App& app, BenchRequest& request);
CLI::App* declare_sweep(CLI::App& app, SweepRequest& request);

}  // namespace cohist::cli
