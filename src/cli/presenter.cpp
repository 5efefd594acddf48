#include "src/cli/presenter.hpp"

#include <fmt/format.h>
#include <sys/ioctl.h>

#include <cstdlib>

#include "cohist/error.hpp"
#include "src/cli/console.hpp"
#include "src/report/chart.hpp"
#include "src/report/figure.hpp"
#include "src/report/formats.hpp"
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
    if (histogram.underflow() == 0 && histogram.overflow() == 0 && histogram.nan() == 0 &&
        ignored == 0)
      continue;
    say(fmt::format("{}{}outside the bins: underflow {}, overflow {}, NaN {}{}", name,
                    name.empty() ? "" : ", ", histogram.underflow(), histogram.overflow(),
                    histogram.nan(), ignored > 0 ? fmt::format(", ignored {}", ignored) : ""));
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

void Presenter::save(const report::Result& result) {
  if (ending_ == ".csv") report::write_csv(*saved_, result);
  if (ending_ == ".npy") report::write_npy(*saved_, result);
  if (ending_ == ".json") report::write_uhi(*saved_, result);
  if (ending_ == ".svg") saved_->write(report::draw_figure(result, asked_.view));
  saved_->commit();
}

void Presenter::present(const report::Result& result, const Report* run, std::size_t sample_bytes) {
  if (saved_) save(result);
  io::Output output;
  if (asked_.format == "json") {
    report::write_json(output, result, run);
  } else if (asked_.format == "csv") {
    report::write_csv(output, result);
    say_tallies(result);
  } else {
    const report::Screen screen = find_screen();
    output.write(report::draw_chart(result, asked_.view, screen));
    std::uint64_t samples = 0;
    for (const report::Channel& channel : result.channels) samples += channel.histogram.samples();
    if (run != nullptr)
      output.write(
          report::wrapped(report::describe_run(*run, samples, sample_bytes), screen.columns));
  }
  output.commit();
}

}  // namespace cohist::cli
