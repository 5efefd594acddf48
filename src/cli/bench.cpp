#include "src/experiment/bench/bench.hpp"
#include "cohist/machine.hpp"
#include "src/cli/commands.hpp"
#include "src/cli/console.hpp"
#include "src/experiment/bench/formats.hpp"

namespace cohist::cli {

int run_bench(const BenchRequest& request) {
  if (request.output) (void)io::Output(*request.output);  // a wrong path is found at once
  const bool table = request.format == "table";
  const Machine machine = describe_machine();
  if (machine.gpus.empty()) say("timing the CPU only: " + machine.why_no_gpu);

  // The table and the file grow as the rows come in, since the whole takes minutes.
  std::string heading = experiment::bench::bench_heading(machine);
  const experiment::bench::Results results = experiment::bench::run(
      request.settings,
      [&](const experiment::bench::Row& row) {
        if (table) print(std::exchange(heading, "") + experiment::bench::bench_line(row));
      },
      [&](const experiment::bench::Results& so_far) {
        if (request.output)
          io::save(*request.output, experiment::bench::bench_json(machine, so_far));
      });
  print(table ? experiment::bench::bench_summary(results)
              : experiment::bench::bench_json(machine, results));
  return 0;
}

}  // namespace cohist::cli
