// The files that GDAL keeps beside an image: NAME.aux.xml and NAME.msk.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "src/io/formats/marks.hpp"
#include "src/io/formats/xml.hpp"

namespace cohist::io {

/// The path with that ending added, in either case, if there is such a file and it is not empty.
[[nodiscard]] std::optional<std::string> file_beside(const std::string& path, std::string ending);

class SideFiles {
 public:
  /// Throws if marks are wanted and cannot be read.
  explicit SideFiles(const ReadOptions& options);

  /// What they say holds over what the image says. The first image is on `page` 0.
  void amend(ImageFacts& facts, std::size_t page) const;

 private:
  std::optional<std::string> mask_path_;
  std::vector<XmlElement> elements_;
  std::multimap<std::size_t, std::size_t> places_;  // of the elements, by the page they are about
};

/// Of a file's only or first image, with its side files. It names the channels and gives the notes.
[[nodiscard]] Marks marks_of(ImageFacts facts, const ReadOptions& options, Contents& contents,
                             Source& source);

}  // namespace cohist::io
