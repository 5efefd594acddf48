// show and merge.
#include <fmt/format.h>

#include <utility>

#include "src/cli/commands.hpp"
#include "src/cli/exact_sums.hpp"
#include "src/cli/presenter.hpp"
#include "src/io/file_error.hpp"
#include "src/report/uhi.hpp"

namespace cohist::cli {

int run_saved(const SavedRequest& request) {
  // A sum holds all that its parts did, so it may take the place of one.
  io::check_outputs({request.presentation.output},
                    request.merges ? std::vector<std::string>() : request.files);
  Presenter presenter(request.presentation);
  report::Result sum = report::read_uhi(request.files.front());
  // Signed sums are taken out and added apart, since only the final ones must fit.
  std::vector<ExactSums> exact;
  if (sum.layout().weights == Weights::signed_integers)
    exact.assign(sum.channels.size(), ExactSums(sum.layout().axes));
  const auto take_sums_out = [&](report::Result& part) {
    if (part.layout() != sum.layout() || part.channels.size() != exact.size()) return;
    for (std::size_t index = 0; index < exact.size(); ++index)
      exact[index].add(std::exchange(part.channels[index].histogram, Histogram(sum.layout())));
  };
  take_sums_out(sum);
  for (const std::string& path : std::span(request.files).subspan(1)) {
    report::Result next = report::read_uhi(path);
    try {
      take_sums_out(next);
      sum += next;
    } catch (const Error& error) {
      throw Error(
          fmt::format("{} cannot be added to {}: {}", path, request.files.front(), error.what()));
    }
  }
  for (std::size_t index = 0; index < exact.size(); ++index)
    sum.channels[index].histogram = std::move(exact[index]).finish();
  presenter.present(sum, sum);
  return 0;
}

}  // namespace cohist::cli
