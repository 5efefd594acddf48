#include "src/cli/presenter.hpp"

#include <fmt/format.h>
#include <sys/ioctl.h>

#include <cstdlib>

#include "cohist/error.hpp"
#include "src/cli/console.hpp"
#include "src/report/chart.hpp"
#include "src/report/figure.hpp"
#include "src/report/formats.hpp"
#include "src/report/heat_map.hpp"
#include "src/report/uhi.hpp"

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
  for (const auto& [name, histogram, ignored] : result.channels) {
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

Presenter::Presenter(const Presentation& asked)
    : asked_(asked), ending_(io::ending_of(asked.output.value_or(""))) {
  if (!asked.output) return;
  if (ending_ != ".csv" && ending_ != ".npy" && ending_ != ".svg" && ending_ != ".json") {
    throw InvalidArgument("--output must end in .csv, .npy, .svg or .json: " + *asked.output);
  }
  saved_.emplace(*asked.output);
}

void Presenter::check_axes(std::size_t axes) const {
  if (axes > 1 && asked_.view.cumulative)
    throw InvalidArgument("--cumulative is for one axis, not a heat map");
}

void Presenter::save(const report::Result& result) {
  if (ending_ == ".csv") report::write_csv(*saved_, result);
  if (ending_ == ".npy") report::write_npy(*saved_, result);
  if (ending_ == ".json") report::write_uhi(*saved_, result);
  if (ending_ == ".svg") {
    saved_->write((result.labels.size() > 1 ? report::draw_heat_figure : report::draw_figure)(
        result, asked_.view));
  }
  saved_->commit();
}

void Presenter::present(const report::Result& result, const report::Result& drawn,
                        const Report* run, std::size_t sample_bytes) {
  check_axes(result.labels.size());
  if (saved_) save(asked_.saves_figure() ? drawn : result);
  io::Output output;
  if (asked_.format == "json") {
    report::write_json(output, result, run);
  } else if (asked_.format == "csv") {
    report::write_csv(output, result);
    say_tallies(result);
  } else {
    const report::Screen screen = find_screen();
    output.write((result.labels.size() > 1 ? report::draw_heat_chart : report::draw_chart)(
        drawn, asked_.view, screen));
    if (run != nullptr)
      output.write(report::wrapped(
          report::describe_run(*run, report::samples_in(result, *run), sample_bytes),
          screen.columns));
  }
  output.commit();
}

}  // namespace cohist::cli
