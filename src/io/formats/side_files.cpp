#include "src/io/formats/side_files.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <filesystem>

#include "cohist/error.hpp"
#include "src/io/formats/gdal.hpp"
#include "src/io/formats/tiff_mask.hpp"

namespace cohist::io {
namespace {

#ifdef COHIST_SIDE_FILES
constexpr bool reads_side_files = true;
#else
constexpr bool reads_side_files = false;
#endif

[[noreturn]] void refuse_side_file(const std::string& path, std::string_view cause) {
  throw Error(fmt::format(
      "{} may mark pixels as no data, but cannot be used ({}); --ignore none counts every pixel",
      path, cause.substr(0, cause.rfind("; "))));
}

constexpr std::string_view lacks_libraries = "this cohist was built without libtiff and expat";

}  // namespace

std::optional<std::string> file_beside(const std::string& path, std::string ending) {
  for (int attempt = 0; attempt < 2 && !path.empty(); ++attempt) {
    std::error_code fault;
    if (std::filesystem::file_size(path + ending, fault) > 0 && !fault) return path + ending;
    for (char& letter : ending) letter = static_cast<char>(std::toupper(letter));
  }
  return std::nullopt;
}

SideFiles::SideFiles(const ReadOptions& options) {
  const bool wants_marks = options.marked != Marked::counted;
  if (wants_marks) mask_path_ = file_beside(options.path, ".msk");
  const std::optional<std::string> path = file_beside(options.path, ".aux.xml");
  if (!path) return;
  try {
    if constexpr (!reads_side_files) {
      throw Error(std::string(lacks_libraries));
    } else {
      InputFile file(*path);
      if (file.size() > max_row_bytes) throw Error("it has over 64 MiB");
      elements_ = aux_elements(file.read(file.size().value_or(0)));
      places_ = aux_places(elements_);
    }
  } catch (const Error& error) {
    if (wants_marks) refuse_side_file(*path, error.what());
  }
}

void SideFiles::amend(ImageFacts& facts, std::size_t page) const {
  if constexpr (reads_side_files) {
    const auto [first, end] = places_.equal_range(page);
    for (auto place = first; place != end; ++place) read_aux(elements_, place->second, facts);
  }
  if (!mask_path_ || page != 0) return;
  try {
    if constexpr (!reads_side_files) {
      throw Error(std::string(lacks_libraries));
    } else {
      facts.masks.push_back(read_mask_file(*mask_path_, facts));
    }
  } catch (const Error& error) {
    refuse_side_file(*mask_path_, error.what());
  }
}

Marks marks_of(ImageFacts facts, const ReadOptions& options, Contents& contents, Source& source) {
  SideFiles(options).amend(facts, 0);
  facts.name(contents.channels);
  facts.tell(source);
  return {facts, contents.data_type, options.marked};
}

}  // namespace cohist::io
