#include "src/cli/presenter.hpp"

#include <fmt/format.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <cstdlib>

#include "cohist/error.hpp"
#include "src/cli/console.hpp"
#include "src/report/chart.hpp"
#include "src/report/figure.hpp"
#include "src/report/formats.hpp"
#include "src/report/heat_map.hpp"
#include "src/report/saved.hpp"
#include "src/report/scale.hpp"

namespace cohist::cli {
namespace {

report::Screen find_screen() {
  report::Screen screen;
  winsize size{};
  if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0)
    screen = {size.ws_col, size.ws_row};
  const char* const no_colour = std::getenv("NO_COLOR");
  screen.colour = is_lively_terminal(STDOUT_FILENO) && (no_colour == nullptr || *no_colour == 0);
  return screen;
}

void say_tallies(const report::Result& result) {
  constexpr std::size_t most_lines = 20;
  std::vector<report::Channel> total;
  if (result.channels.size() > most_lines) total.emplace_back(result.total()).name = "all together";
  for (const auto& [name, histogram, ignored] : total.empty() ? result.channels : total) {
    const report::Values values(histogram);
    if (values.underflow() == 0 && values.overflow() == 0 && values.nan() == 0 && ignored == 0)
      continue;
    say(fmt::format("{}{}outside the bins: underflow {}, overflow {}, NaN {}{}", name,
                    name.empty() ? "" : ", ", values.exact_text(values.underflow()),
                    values.exact_text(values.overflow()), values.exact_text(values.nan()),
                    ignored > 0 ? fmt::format(", ignored {}", ignored) : ""));
  }
}

}  // namespace

Presenter::Presenter(const Presentation& asked, const std::vector<std::string>& inputs,
                     const std::optional<std::string>& trace)
    : asked_(asked) {
  if (asked.outputs.size() > Presentation::max_outputs) {
    throw InvalidArgument(
        fmt::format("--output may be given {} times at most", Presentation::max_outputs));
  }
  std::vector<std::optional<std::string>> all(asked.outputs.begin(), asked.outputs.end());
  all.push_back(trace);
  io::check_outputs(all, inputs);
  for (const std::string& output : asked.outputs) {
    const std::string ending = io::ending_of(output);
    if (ending != ".csv" && ending != ".npy" && ending != ".svg" && ending != ".json") {
      throw InvalidArgument("--output must end in .csv, .npy, .svg or .json: " + output);
    }
    saved_.emplace_back(output);
  }
}

void Presenter::check_axes(std::size_t axes) const {
  if (axes > 1 && asked_.view.cumulative)
    throw InvalidArgument("--cumulative is for one axis, not a heat map");
}

void Presenter::save(std::size_t index, const report::Result& result) {
  const std::string ending = io::ending_of(asked_.outputs[index]);
  io::Output& file = saved_[index];
  if (ending == ".csv") report::write_csv(file, result);
  if (ending == ".npy") report::write_npy(file, result);
  if (ending == ".json") report::write_uhi(file, result);
  if (ending == ".svg") {
    file.write((result.labels.size() > 1 ? report::draw_heat_figure : report::draw_figure)(
        result, asked_.view));
  }
}

void Presenter::present(report::Result& result, report::Result& drawn, const Report* run,
                        std::size_t sample_bytes) {
  check_axes(result.labels.size());
  if (asked_.x_label) result.labels.front() = drawn.labels.front() = *asked_.x_label;
  for (std::size_t index = 0; index < saved_.size(); ++index)
    save(index, Presentation::is_figure(asked_.outputs[index]) ? drawn : result);
  for (io::Output& file : saved_) file.commit();
  io::Output output;
  if (asked_.format == "json") {
    report::write_json(output, result, run);
  } else if (asked_.format == "csv") {
    report::write_csv(output, result);
    say_tallies(result);
  } else {
    report::Screen screen = find_screen();
    const std::string title = report::wrapped(asked_.view.title, screen.columns);
    output.write(title);
    screen.rows -= std::min(screen.rows, static_cast<std::size_t>(std::ranges::count(title, '\n')));
    output.write((result.labels.size() > 1 ? report::draw_heat_chart : report::draw_chart)(
        drawn, asked_.view, screen));
    if (run != nullptr)
      output.write(report::wrapped(
          report::describe_run(*run, report::samples_in(result, *run), sample_bytes),
          screen.columns));
  }
  output.commit();
  // Saved counts cannot be binned again.
  if (run != nullptr && asked_.draws() && drawn.labels.size() == 1 &&
      std::ranges::all_of(drawn.channels, report::wants_log_axis, &report::Channel::histogram))
    say("one bar holds most of the values; --log spreads them out");
}

}  // namespace cohist::cli
