// show and merge.
#include <fmt/format.h>

#include <filesystem>
#include <map>
#include <utility>

#include "src/cli/channel_counter.hpp"
#include "src/cli/commands.hpp"
#include "src/cli/presenter.hpp"
#include "src/io/file_error.hpp"
#include "src/io/text.hpp"
#include "src/report/saved.hpp"
#include "src/report/zoom.hpp"

namespace cohist::cli {

namespace {

report::Result read_to_show(const std::string& path, const SavedRequest& request) {
  report::Result result = report::read_uhi(path);
  if (!request.range && request.files.size() == 1) return result;
  if (result.labels.size() > 1) {
    throw io::FileError(path, "it has several axes, so it cannot be overlaid or zoomed in on");
  }
  result.measures = result.measures_from_bins();  // while it has all its bins
  if (!request.range) return result;
  try {
    for (report::Channel& channel : result.channels)
      channel.histogram =
          report::zoomed(channel.histogram, request.range->first, request.range->second);
  } catch (const Error& error) {
    throw io::FileError(path, error.what());
  }
  return result;
}

/// Each file's channels, named after the file.
report::Result overlay_of(const SavedRequest& request) {
  report::Result overlay{.channels = {}, .labels = {}, .integers = true};
  for (const std::string& path : request.files) {
    report::Result next = read_to_show(path, request);
    for (report::Channel& channel : next.channels) {
      const std::string file =
          io::valid_text(std::filesystem::path(path).replace_extension().string());
      const std::string title = next.title_of(channel);
      channel.name = title.empty() ? file : fmt::format("{} {}", file, title);
      overlay.channels.push_back(std::move(channel));
    }
    if (overlay.channels.size() > report::most_panels) {
      throw InvalidArgument(fmt::format(
          "at most {} histograms or channels can be overlaid; cohist merge adds them up",
          report::most_panels));
    }
    overlay.measures.insert(overlay.measures.end(), next.measures.begin(), next.measures.end());
    overlay.labels = {overlay.labels.empty() || overlay.labels == next.labels ? next.labels.front()
                                                                              : "value"};
    overlay.integers = overlay.integers && next.integers;
  }
  if (request.presentation.gives_numbers() && !overlay.has_one_layout()) {
    throw Error(
        "these histograms differ in their bins or weights, so they can be drawn together but not "
        "saved or printed as one table");
  }
  return overlay;
}

}  // namespace

int run_show(const SavedRequest& request) {
  if (request.range && !(request.range->first < request.range->second))
    throw InvalidArgument("--range must rise");
  Presenter presenter(request.presentation, request.files);
  report::Result shown =
      request.files.size() > 1 ? overlay_of(request) : read_to_show(request.files.front(), request);
  presenter.present(shown, shown);
  return 0;
}

int run_merge(const SavedRequest& request) {
  // A sum holds all that its parts did, so it may take the place of one.
  Presenter presenter(request.presentation, {});
  report::Result sum = report::read_uhi(request.files.front());
  // Signed sums are taken out and added apart, since only the final ones must fit.
  std::map<std::pair<std::size_t, std::string>, query::CountQuery> exact;
  const auto exact_of = [&](const report::Result& part, std::size_t index) -> query::CountQuery& {
    const auto key = part.has_groups() ? std::pair(std::size_t{0}, part.channels[index].name)
                                       : std::pair(index, std::string());
    return exact.try_emplace(key, sum.layout()).first->second;
  };
  const bool is_signed = sum.layout().weights == Weights::signed_integers;
  const auto take_sums_out = [&](report::Result& part) {
    for (std::size_t index = 0;
         is_signed && part.layout() == sum.layout() && index < part.channels.size(); ++index)
      exact_of(part, index)
          .merge(std::exchange(part.channels[index].histogram, Histogram(sum.layout())));
  };
  for (const std::string& path : std::span(request.files).subspan(1)) {
    report::Result next = report::read_uhi(path);
    try {
      sum.match_groups(next);
      take_sums_out(sum);
      take_sums_out(next);
      sum += next;
    } catch (const Error& error) {
      throw Error(
          fmt::format("{} cannot be added to {}: {}", path, request.files.front(), error.what()));
    }
  }
  for (std::size_t index = 0; !exact.empty() && index < sum.channels.size(); ++index)
    sum.channels[index].histogram = finish_integers(exact_of(sum, index));
  presenter.present(sum, sum);
  return 0;
}

}  // namespace cohist::cli
