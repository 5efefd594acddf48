#include "src/io/formats/tiff_layout.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <utility>

#include "cohist/error.hpp"
#include "src/io/formats/imagej.hpp"
#include "src/io/formats/ome.hpp"

namespace cohist::io {
namespace {

constexpr std::uint64_t most_stacked_images = 1 << 24;

struct Directory {
  explicit Directory(const TiffHandle& tiff, std::size_t number)
      : image{TIFFCurrentDirOffset(tiff.get()), number},
        kind(tiff.field<std::uint32_t>(TIFFTAG_SUBFILETYPE) &
             (FILETYPE_REDUCEDIMAGE | FILETYPE_MASK)),
        size(tiff.field<std::uint32_t>(TIFFTAG_IMAGEWIDTH),
             tiff.field<std::uint32_t>(TIFFTAG_IMAGELENGTH)) {}

  TiffImage image;
  std::uint32_t kind;  ///< 0 unless it is a thumbnail, an overview or a mask
  std::pair<std::uint32_t, std::uint32_t> size;
};

/// All pages, and then the directories under each. Those are overviews if they are smaller than an
/// image above them, whether they say so or not.
std::vector<Directory> directories_of(TiffHandle& tiff) {
  std::vector<std::pair<Directory, std::vector<std::uint64_t>>> pages;
  for (bool more = true; more;) {
    std::uint16_t count = 0;
    const std::uint64_t* offsets = nullptr;
    TIFFGetField(tiff.get(), TIFFTAG_SUBIFD, &count, &offsets);
    pages.emplace_back(Directory(tiff, pages.size()), std::vector(offsets, offsets + count));
    more = TIFFLastDirectory(tiff.get()) == 0;
    if (more) tiff.check(TIFFReadDirectory(tiff.get()) != 0);
  }
  std::vector<Directory> all;
  for (const auto& [page, offsets] : pages) {
    all.push_back(page);
    for (const std::uint64_t offset : offsets) {
      tiff.turn_to(offset);
      Directory& under = all.emplace_back(tiff, page.image.number);
      if (page.kind == 0 && under.size < page.size) under.kind |= FILETYPE_REDUCEDIMAGE;
    }
  }
  return all;
}

/// Scanners keep a slide's overviews and its label as pages that are not marked as such.
bool is_slide(const TiffHandle& tiff) {
  constexpr std::array marks{"Aperio",          "DPUfsImport",
                             "PerkinElmer-QPI", "leica-microsystems.com/scn",
                             "NDP.scan",        "iScan"};
  const std::string text =
      fmt::format("{} {}", tiff.field<const char*>(TIFFTAG_IMAGEDESCRIPTION, ""),
                  tiff.field<const char*>(TIFFTAG_SOFTWARE, ""));
  return std::ranges::any_of(
      marks, [&](const char* mark) { return text.find(mark) != std::string::npos; });
}

std::vector<TiffImage> images_of(TiffHandle& tiff, std::set<std::string>& notes) {
  const bool has_levels = is_slide(tiff);
  const std::vector<Directory> all = directories_of(tiff);
  const auto largest = std::ranges::max(all, {}, &Directory::size).size;
  std::vector<TiffImage> images;
  const Directory* last = nullptr;
  for (const Directory& directory : all) {
    if (directory.kind == FILETYPE_MASK && last != nullptr && last->size == directory.size)
      images.back().mask = directory.image.directory;
    if (directory.kind != 0 || (has_levels && directory.size != largest)) continue;
    if (last != nullptr && last->size != directory.size)
      notes.insert(
          "its pages differ in size, and all are counted, since none is marked as an overview");
    images.push_back(directory.image);
    last = &directory;
  }
  if (images.empty()) images.push_back(all.back().image);  // a thumbnail is all that there is
  return images;
}

/// ImageJ and tifffile may describe only the first image of a large stack.
std::uint64_t stacked_images(const TiffHandle& tiff, const std::string& description) {
  const double samples = tiff.field<std::uint16_t>(TIFFTAG_SAMPLESPERPIXEL, 1);
  if (const std::uint64_t images = imagej_number(description, "images"); images > 1) {
    const bool is_planar = tiff.field<std::uint16_t>(TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE;
    return is_planar && static_cast<double>(images) == samples ? 1 : images;
  }
  const auto shaped = nlohmann::json::parse(description, nullptr, false);
  if (!shaped.contains("truncated") || shaped["truncated"] != true || !shaped.contains("shape"))
    return 1;
  double images = 1;
  for (const auto& length : shaped["shape"])
    images *= length.is_number_unsigned() ? length.get<double>() : 0;
  images /= samples * tiff.field<std::uint32_t>(TIFFTAG_IMAGEWIDTH) *
            tiff.field<std::uint32_t>(TIFFTAG_IMAGELENGTH);
  return images > 1 ? static_cast<std::uint64_t>(std::min(images, 1e18)) : 1;
}

void add_stack(TiffHandle& tiff, std::uint64_t count, std::uint64_t file_bytes,
               std::vector<TiffImage>& images) {
  const std::uint64_t least_bytes = std::max<std::uint64_t>(TIFFScanlineSize64(tiff.get()), 1);
  if (count > file_bytes / least_bytes || count > most_stacked_images) {
    throw Error(
        fmt::format("it describes a stack of {} images, which is more than the file holds or than "
                    "2^24; copy or save it again",
                    count));
  }
  images.resize(count, images.front());
  for (std::uint64_t place = 0; place < count; ++place) images[place].place = place;
}

}  // namespace

TiffLayout find_tiff_layout(TiffHandle& tiff, std::uint64_t file_bytes) {
  const std::string description = tiff.field<const char*>(TIFFTAG_IMAGEDESCRIPTION, "");
  TiffLayout layout;
  std::vector<TiffImage> images = images_of(tiff, layout.notes);
  tiff.turn_to(images.front().directory);
  if (const std::uint64_t count = stacked_images(tiff, description);
      count > 1 && images.size() == 1)
    add_stack(tiff, count, file_bytes, images);
  arrange_as_imagej(tiff, description, images, layout);
  arrange_as_ome(description, tiff.field<std::uint16_t>(TIFFTAG_SAMPLESPERPIXEL, 1), images,
                 layout);
  if (layout.frames.empty()) {
    for (const TiffImage& image : images) layout.frames.push_back({image});
  }
  return layout;
}

}  // namespace cohist::io
