#include "src/io/formats/imagej.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <string>
#include <vector>

#include "src/core/read_whole.hpp"
#include "src/io/text.hpp"

namespace cohist::io {
namespace {

constexpr std::uint32_t entry_sizes_tag = 50838;
constexpr std::uint32_t entries_tag = 50839;

/// The label of each image. The first entry lists the kinds of those that follow, and their
/// numbers.
std::vector<std::string> labels_of(const TiffHandle& tiff) {
  const auto bytes = tiff.values<char>(entries_tag, TIFF_BYTE);
  std::vector<std::string_view> entries;
  for (std::string_view rest(bytes.data(), bytes.size());
       const std::uint32_t size : tiff.values<std::uint32_t>(entry_sizes_tag, TIFF_LONG)) {
    rest.remove_prefix(entries.emplace_back(rest.substr(0, size)).size());
  }
  if (entries.empty()) return {};
  const bool is_big = entries.front().starts_with("IJIJ");
  std::vector<std::string> labels;
  for (std::size_t at = 4, entry = 1; at + 8 <= entries.front().size(); at += 8) {
    std::string kind(entries.front().substr(at, 4));
    std::string digits(entries.front().substr(at + 4, 4));
    if (!is_big) std::ranges::reverse(kind);
    if (!is_big) std::ranges::reverse(digits);
    std::size_t count = 0;
    for (const char digit : digits) count = count << 8 | static_cast<unsigned char>(digit);
    for (; count > 0 && entry < entries.size(); --count, ++entry) {
      if (kind != "labl") continue;
      const std::string label =
          decoded(entries[entry], is_big ? "UTF-16BE" : "UTF-16LE").value_or("");
      labels.push_back({label.begin(), std::ranges::find(label, '\n')});
    }
  }
  return labels;
}

}  // namespace

ImageJ::ImageJ(const TiffHandle& tiff, std::string_view description) : tiff_(tiff) {
  if (!description.starts_with("ImageJ=") && !description.starts_with("SCIFIO=")) return;
  description_ = description;
  const std::uint64_t samples = tiff.field<std::uint16_t>(TIFFTAG_SAMPLESPERPIXEL, 1);
  const bool is_planar = tiff.field<std::uint16_t>(TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE;
  const std::uint64_t pictures = std::min(number("slices") * number("frames"), std::uint64_t{~0U});
  channels_ = number("channels");
  images_ = number("images");
  if (samples > 1 && channels_ == samples && (is_planar || images_ == pictures))
    images_ = channels_ = 1;  // they are the samples of each page
  if (is_planar && images_ == samples) images_ = 1;
  images_ = std::max(images_, pictures * channels_);
}

std::string_view ImageJ::word(std::string_view key) const {
  const std::string start = fmt::format("\n{}=", key);
  const std::size_t at = description_.find(start);
  if (at == std::string_view::npos) return {};
  const std::string_view rest = description_.substr(at + start.size());
  return rest.substr(0, rest.find_first_of(" \r\n"));
}

std::uint64_t ImageJ::number(std::string_view key) const {
  std::uint32_t value = 0;
  return core::read_whole(word(key), value) && value > 0 ? value : 1;
}

/// How many pages lie between two channels of a picture. The order names the fastest axis first.
std::uint64_t ImageJ::channel_stride() const {
  const auto is = [&](std::string_view order) { return same_in_any_case(word("order"), order); };
  const bool is_last = is("ztc") || is("tzc");
  return (is_last || is("zct") ? number("slices") : 1) *
         (is_last || is("tcz") ? number("frames") : 1);
}

void ImageJ::arrange(std::span<const TiffImage> images, TiffLayout& layout) const {
  if (!word("cf").empty())
    layout.notes.insert(
        "the stored values are counted, without ImageJ's scale and offset or other calibration");
  if (channels_ == 1 || images.size() == 1) return;
  const std::uint64_t stride = channel_stride();
  layout.deal(images, channels_, stride);
  if (layout.frames.empty()) return;
  // Labels name the channels only if they are the same in each frame.
  const std::vector<std::string> labels = labels_of(tiff_);
  std::vector<std::string> names(channels_);
  bool are_names = true;
  for (std::size_t index = 0; index < std::min(images.size(), labels.size()); ++index) {
    const std::size_t group = index / stride % channels_;
    if (index == group * stride) names[group] = labels[index];
    are_names = are_names && names[group] == labels[index];
  }
  if (are_names) layout.names = names;
}

}  // namespace cohist::io
