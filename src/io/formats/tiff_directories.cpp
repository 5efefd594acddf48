#include "src/io/formats/tiff_directories.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "src/io/formats/tiff_stack.hpp"

namespace cohist::io {
namespace {

struct Directory {
  Directory(TiffHandle& tiff, std::size_t number)
      : image{TIFFCurrentDirOffset(tiff.get()), number},
        width(tiff.field<std::uint32_t>(TIFFTAG_IMAGEWIDTH)),
        height(tiff.field<std::uint32_t>(TIFFTAG_IMAGELENGTH)),
        is_reduced((tiff.field<std::uint32_t>(TIFFTAG_SUBFILETYPE) & FILETYPE_REDUCEDIMAGE) != 0),
        is_mask((tiff.field<std::uint32_t>(TIFFTAG_SUBFILETYPE) & FILETYPE_MASK) != 0 ||
                tiff.field<std::uint16_t>(TIFFTAG_PHOTOMETRIC) == PHOTOMETRIC_MASK),
        storage(storage_of(tiff)) {
    std::uint16_t count = 0;
    const std::uint64_t* offsets = nullptr;
    TIFFGetField(tiff.get(), TIFFTAG_SUBIFD, &count, &offsets);
    under.assign(offsets, offsets + count);
  }

  [[nodiscard]] std::uint64_t area() const { return std::uint64_t{width} * height; }
  [[nodiscard]] bool is_image() const { return !is_reduced && !is_mask; }
  [[nodiscard]] bool has_size_of(const Directory& other) const {
    return width == other.width && height == other.height;
  }

  TiffImage image;
  std::uint32_t width;
  std::uint32_t height;
  bool is_reduced;
  bool is_mask;
  TiffStorage storage;
  std::vector<std::uint64_t> under;  ///< its SubIFDs
  std::uint64_t area_above = 0;      ///< of the largest image that it lies under
};

/// Each page, followed by all that lies under it, however deep.
std::vector<Directory> directories_of(TiffHandle& tiff) {
  std::vector<Directory> pages;
  std::set<std::uint64_t> seen{0};
  for (bool more = true; more;) {
    seen.insert(pages.emplace_back(tiff, pages.size()).image.directory);
    more = TIFFLastDirectory(tiff.get()) == 0;
    if (more) tiff.check(TIFFReadDirectory(tiff.get()) != 0);
  }
  std::vector<Directory> all;
  for (Directory& page : pages) {
    all.push_back(std::move(page));
    for (std::size_t above = all.size() - 1; above < all.size(); ++above) {
      const std::uint64_t area =
          std::max(all[above].area_above, all[above].is_image() ? all[above].area() : 0);
      const std::size_t number = all[above].image.number;
      for (std::uint64_t offset : std::exchange(all[above].under, {})) {
        for (; seen.insert(offset).second; offset = tiff.next_directory()) {
          tiff.turn_to(offset);
          all.emplace_back(tiff, number).area_above = area;
        }
      }
    }
  }
  return all;
}

/// Scanners keep a slide's overviews and its label as pages that are not marked as such. These are
/// the signs by which tifffile knows their files.
bool is_slide(const TiffHandle& tiff) {
  constexpr std::uint32_t hamamatsu_tag = 65420;
  const std::string_view description = tiff.text(TIFFTAG_IMAGEDESCRIPTION);
  const std::string_view software = tiff.text(TIFFTAG_SOFTWARE);
  const bool is_aperio = description.starts_with("Aperio Image") ||
                         (description.starts_with("Aperio ") && TIFFIsTiled(tiff.get()) != 0);
  const bool is_ventana =
      tiff.count_of(TIFFTAG_XMLPACKET) > 0 &&
      (software.find("Ventana") != std::string_view::npos ||
       software.starts_with("ScanOutputManager") || description == "Label Image" ||
       description == "Label_Image" || description == "Probability_Image");
  return is_aperio || is_ventana || software.starts_with("PerkinElmer-QPI") ||
         (software.starts_with("Philips DP") && closes_with(description, "</DataObject>")) ||
         closes_with(description, "</scn>") ||
         (tiff.count_of(hamamatsu_tag) > 0 && !tiff.text(TIFFTAG_MAKE).empty());
}

/// Where overviews or masks are all that there is, the largest of them are the images.
void promote_largest(std::vector<Directory>& all) {
  const auto rank = [](const Directory& one) { return std::pair(!one.is_mask, one.area()); };
  const auto best = rank(std::ranges::max(all, {}, rank));
  for (Directory& directory : all) {
    if (rank(directory) == best) directory.is_reduced = directory.is_mask = false;
  }
}

/// A mask belongs to the image before it, or else to the first.
void attach_masks(const std::vector<Directory>& all, const std::vector<Directory*>& counted,
                  std::set<std::string>& notes) {
  std::set<std::size_t> strays;
  auto owner = counted.begin();
  for (const Directory& mask : all) {
    while (owner + 1 != counted.end() && owner[1] < &mask) ++owner;
    if (!mask.is_mask || mask.is_reduced) continue;
    if ((*owner)->image.mask == 0 && (*owner)->has_size_of(mask)) {
      (*owner)->image.mask = mask.image.directory;
    } else {
      strays.insert(mask.image.number);
    }
  }
  if (!strays.empty())
    notes.insert(fmt::format("the mask on {} fits no image, and is not used", pages_text(strays)));
}

}  // namespace

std::vector<TiffImage> find_images(TiffHandle& tiff, std::uint64_t file_bytes,
                                   std::set<std::string>& notes) {
  const bool has_levels = is_slide(tiff);
  const bool is_ome = closes_with(tiff.text(TIFFTAG_IMAGEDESCRIPTION), "OME>");
  std::vector<Directory> all = directories_of(tiff);
  if (std::ranges::none_of(all, &Directory::is_image)) promote_largest(all);
  std::uint64_t largest = 0;
  for (const Directory& one : all) largest = std::max(largest, one.is_image() ? one.area() : 0);

  std::vector<Directory*> counted;
  std::set<std::size_t> levels;
  std::set<std::size_t> with_overviews;
  for (Directory& directory : all) {
    if (!directory.is_image()) continue;
    if (directory.area() < directory.area_above) {
      if (!is_ome) with_overviews.insert(directory.image.number);  // OME has its pyramids there
    } else if (has_levels && directory.area() < largest) {
      levels.insert(directory.image.number);
    } else {
      counted.push_back(&directory);
    }
  }
  if (!with_overviews.empty()) {
    notes.insert(fmt::format("the smaller SubIFDs under {} are left out, as overviews",
                             pages_text(with_overviews)));
  }
  if (!levels.empty()) {
    notes.insert(fmt::format("it is a scanned slide, so the largest images are counted, and not {}",
                             pages_text(levels)));
  }
  if (std::ranges::any_of(counted,
                          [&](auto* one) { return !one->has_size_of(*counted.front()); })) {
    notes.insert(
        "its pages differ in size, and all are counted, since none is marked as an overview");
  }
  attach_masks(all, counted, notes);

  std::set<std::uint64_t> bounds{file_bytes};
  for (const Directory& one : all) bounds.insert({one.image.directory, one.storage.offset});
  std::vector<StoredImage> stored;
  stored.reserve(counted.size());
  for (const Directory* one : counted) stored.push_back({one->image, one->storage});
  return with_stacks(stored, bounds, file_bytes, notes);
}

std::string pages_text(const std::set<std::size_t>& numbers) {
  constexpr std::size_t most_listed = 8;
  std::vector<std::size_t> listed;
  for (const std::size_t number : numbers) {
    if (listed.size() < most_listed) listed.push_back(number + 1);
  }
  const std::size_t more = numbers.size() - listed.size();
  return fmt::format("page{} {}{}", numbers.size() > 1 ? "s" : "", fmt::join(listed, ", "),
                     more > 0 ? fmt::format(" and {} more", more) : "");
}

}  // namespace cohist::io
