#include "src/experiment/bench/formats.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "src/report/wording.hpp"

namespace cohist::experiment::bench {
namespace {

using namespace report;
using report::name_of;

using Json = nlohmann::ordered_json;

constexpr const char* columns = "{:8} {:11} {:8} {:8} {:>9} {:16} {:>9} {:>6} {:>7}  {}";

Json row_json(const Row& row) {
  Json json{{"suite", row.suite},     {"case", row.case_name},
            {"data", row.data},       {"place", name_of(row.place)},
            {"bytes", row.bytes},     {"method", row.method},
            {"seconds", row.seconds}, {"quartiles", {row.lower_quartile, row.upper_quartile}},
            {"runs", row.runs},       {"wrong_bins", row.wrong_bins}};
  if (row.gpu_share) json["gpu_share"] = *row.gpu_share;
  if (row.worklist) json["worklist"] = name_of(*row.worklist);
  return json;
}

}  // namespace

std::string bench_heading(const Machine& machine) {
  return fmt::format("cohist {} on {} of {} ({}), {}\n", version(), counted(machine.cores, "core"),
                     machine.cpu, machine.instruction_set,
                     machine.gpus.empty() ? "no GPU" : machine.gpus.front().name) +
         fmt::format(columns, "suite", "case", "data", "place", "size", "method", "median",
                     "spread", "GB/s", "notes\n");
}

std::string bench_line(const Row& row) {
  std::string notes;
  if (row.wrong_bins > 0) notes = counted(row.wrong_bins, "wrong bin");
  if (row.gpu_share > 0 && row.worklist) {
    notes = fmt::format("GPU {:.0f}%, {}", 100 * row.gpu_share.value_or(0), name_of(*row.worklist));
  }
  std::string line = fmt::format(
      columns, row.suite, row.case_name, row.data, name_of(row.place), size_text(row.bytes),
      row.method, duration_text(row.seconds),
      fmt::format("{:.0f}%", 100 * (row.upper_quartile - row.lower_quartile) / row.seconds),
      fmt::format("{:.1f}", row.bytes_per_second() / 1e9), notes);
  return line.erase(line.find_last_not_of(' ') + 1) + "\n";
}

std::string bench_summary(const Results& results) {
  std::map<std::string, std::vector<Score>> by_target;
  for (const Score& score : results.scores) by_target[score.target.name].push_back(score);
  constexpr const char* layout = "{:60} {:>7} {:>7} {:>6}  {}\n";
  std::string text = "\n";
  text += fmt::format(layout, "target", "goal", "met", "worst", "at");
  for (const auto& [name, scores] : by_target) {
    const bool at_most = scores.front().target.at_most;
    const Score worst = at_most ? std::ranges::max(scores, {}, &Score::value)
                                : std::ranges::min(scores, {}, &Score::value);
    text += fmt::format(
        layout, name,
        worst.target.goal > 0 ? fmt::format("{} {}", at_most ? "<=" : ">=", worst.target.goal)
                              : "none",
        fmt::format("{}/{}", std::ranges::count_if(scores, &Score::met), scores.size()),
        fmt::format("{:.3g}", worst.value), worst.input);
  }
  return text;
}

std::string bench_json(const Machine& machine, const Results& results) {
  Json json{{"version", version()},
            {"machine",
             {{"cpu", machine.cpu},
              {"cores", machine.cores},
              {"instruction_set", machine.instruction_set},
              {"gpu", machine.gpus.empty() ? Json() : Json(machine.gpus.front().name)}}},
            {"rows", Json::array()},
            {"targets", Json::array()}};
  for (const Row& row : results.rows) json["rows"].push_back(row_json(row));
  for (const Score& score : results.scores) {
    json["targets"].push_back({{"name", score.target.name},
                               {"input", score.input},
                               {"goal", score.target.goal},
                               {"value", score.value},
                               {"met", score.met()}});
  }
  return json.dump(1) + "\n";
}

}  // namespace cohist::experiment::bench
