// show and merge.
#include <fmt/format.h>

#include "src/cli/commands.hpp"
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
  for (const std::string& path : std::span(request.files).subspan(1)) {
    const report::Result next = report::read_uhi(path);
    try {
      sum += next;
    } catch (const Error& error) {
      throw Error(
          fmt::format("{} cannot be added to {}: {}", path, request.files.front(), error.what()));
    }
  }
  presenter.present(sum);
  return 0;
}

}  // namespace cohist::cli
