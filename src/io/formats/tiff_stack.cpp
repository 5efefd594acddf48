#include "src/io/formats/tiff_stack.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <nlohmann/json.hpp>

#include "cohist/error.hpp"
#include "src/io/formats/imagej.hpp"

namespace cohist::io {
namespace {

constexpr std::uint64_t most_stacked_images = 1 << 24;

// MetaMorph's UIC2, which has an entry for each plane.
constexpr std::uint32_t metamorph_planes_tag = 33629;

double samples_in_page(const TiffHandle& tiff) {
  return static_cast<double>(tiff.field<std::uint16_t>(TIFFTAG_SAMPLESPERPIXEL, 1)) *
         tiff.field<std::uint32_t>(TIFFTAG_IMAGEWIDTH) *
         tiff.field<std::uint32_t>(TIFFTAG_IMAGELENGTH);
}

/// tifffile gives the shape of the whole array, in JSON. Any other description gives null.
nlohmann::json shaped_in(std::string_view description) {
  if (!description.starts_with('{')) return {};
  auto shaped = nlohmann::json::parse(description, nullptr, false);
  if (!shaped.contains("shape") || !shaped["shape"].is_array()) return {};
  return shaped;
}

/// How many pages the axes from the `first` on take.
double pages_in(const TiffHandle& tiff, const nlohmann::json& shaped, std::size_t first) {
  double samples = 1;
  for (const auto& shape = shaped["shape"]; first < shape.size(); ++first)
    samples *= shape[first].is_number_unsigned() ? shape[first].get<double>() : 0;
  return samples / samples_in_page(tiff);
}

void read_shape(const TiffHandle& tiff, std::string_view description, TiffStorage& storage) {
  const nlohmann::json shaped = shaped_in(description);
  if (shaped.is_null()) return;
  const double images = pages_in(tiff, shaped, 0);
  if (!(images > 1) || images != std::floor(images)) return;
  storage.images = static_cast<std::uint64_t>(std::min(images, 1e18));
  storage.has_no_pages = shaped.contains("truncated") && shaped["truncated"] == true;
}

std::uint64_t plain_bytes(const TiffHandle& tiff) {
  const unsigned bits = tiff.field<std::uint16_t>(TIFFTAG_BITSPERSAMPLE);
  if (TIFFIsTiled(tiff.get()) != 0 || TIFFGetStrileOffset(tiff.get(), 0) == 0 || bits < 8 ||
      !std::has_single_bit(bits) ||
      tiff.field<std::uint16_t>(TIFFTAG_COMPRESSION) != COMPRESSION_NONE)
    return 0;
  return static_cast<std::uint64_t>(std::min(samples_in_page(tiff) * bits / 8, 1e18));
}

/// The last of the pages from `first` on that follow one another in its stack.
std::size_t last_in_stack(std::span<const StoredImage> pages, std::size_t first) {
  const TiffStorage& stack = pages[first].storage;
  std::size_t last = first;
  while (last + 1 < pages.size() && last + 1 - first < stack.images &&
         pages[last + 1].storage.bytes == stack.bytes &&
         pages[last + 1].storage.offset == pages[last].storage.offset + stack.bytes)
    ++last;
  return last;
}

std::string short_stack_note(std::uint64_t images, std::size_t pages) {
  return fmt::format("it has the description of a stack of {} images, but only its {} can be found",
                     images, pages == 1 ? "one page" : fmt::format("{} pages", pages));
}

}  // namespace

TiffStorage storage_of(TiffHandle& tiff) {
  TiffStorage storage{TIFFGetStrileOffset(tiff.get(), 0), plain_bytes(tiff)};
  for (const std::string& description : tiff.descriptions()) {
    read_shape(tiff, description, storage);
    storage.images = std::max(storage.images, ImageJ(tiff, description).images());
  }
  if (const std::size_t planes = tiff.count_of(metamorph_planes_tag); planes > 1) {
    storage.images = planes;
    storage.has_no_pages = true;
  }
  return storage;
}

void arrange_as_shaped(const TiffHandle& tiff, std::string_view description,
                       std::span<const TiffImage> images, TiffLayout& layout) {
  const nlohmann::json shaped = shaped_in(description);
  if (!shaped.contains("axes") || !shaped["axes"].is_string() || images.size() == 1) return;
  const std::size_t axis = shaped["axes"].get<std::string>().find_first_of("Cc");
  if (axis >= shaped["shape"].size() || !shaped["shape"][axis].is_number_unsigned()) return;
  const auto channels = shaped["shape"][axis].get<std::uint64_t>();
  const double stride = pages_in(tiff, shaped, axis + 1);
  if (channels < 2 ||
      (stride < 1 && channels == tiff.field<std::uint16_t>(TIFFTAG_SAMPLESPERPIXEL, 1)))
    return;
  // Further stacks in the file may have other axes.
  const bool fits = pages_in(tiff, shaped, 0) == static_cast<double>(images.size()) &&
                    stride == std::floor(stride);
  layout.deal(images, channels, fits ? static_cast<std::uint64_t>(stride) : 0);
}

std::vector<TiffImage> with_stacks(std::span<const StoredImage> pages,
                                   const std::set<std::uint64_t>& bounds, std::uint64_t file_bytes,
                                   std::set<std::string>& notes) {
  std::vector<TiffImage> images;
  for (std::size_t first = 0; first < pages.size(); ++first) {
    const TiffStorage& stack = pages[first].storage;
    images.push_back(pages[first].image);
    if (stack.images == 1 || (!stack.has_no_pages && stack.images <= pages.size() - first))
      continue;
    const std::size_t last = stack.bytes > 0 ? last_in_stack(pages, first) : first;
    const std::uint64_t wanted = stack.images - (last - first);
    const std::uint64_t start = pages[last].storage.offset;
    const std::uint64_t end = start < file_bytes ? *bounds.upper_bound(start) : start;
    const std::uint64_t room = stack.bytes > 0 ? (end - start) / stack.bytes : 0;
    while (first < last) images.push_back(pages[++first].image);
    if (room < wanted && room > 1 && end == file_bytes) {
      throw Error(fmt::format(
          "the file is truncated: it holds {} of the {} images in its stack; copy or save it again",
          stack.images - wanted + room, stack.images));
    }
    if (room < wanted) {
      if (stack.images > pages.size()) notes.insert(short_stack_note(stack.images, pages.size()));
      continue;
    }
    if (wanted + images.size() > most_stacked_images)
      throw Error("its stacks have over 2^24 images, which is the most that can be read");
    for (std::uint64_t place = 1; place < wanted; ++place)
      images.push_back({pages[last].image.directory, pages[last].image.number, 0, place});
  }
  return images;
}

}  // namespace cohist::io
