#include "src/io/formats/imagej.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <string>
#include <vector>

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

std::uint64_t imagej_number(std::string_view description, std::string_view key) {
  const std::string start = fmt::format("\n{}=", key);
  const std::size_t at = description.find(start);
  std::uint64_t number = 1;
  if (description.starts_with("ImageJ=") && at != std::string_view::npos)
    std::from_chars(description.data() + at + start.size(), description.data() + description.size(),
                    number);
  return number;
}

void arrange_as_imagej(const TiffHandle& tiff, std::string_view description,
                       std::span<const TiffImage> images, TiffLayout& layout) {
  const std::uint64_t channels = imagej_number(description, "channels");
  if (channels <= 1 || images.size() == 1) return;
  if (images.size() % channels != 0) {
    layout.notes.insert(
        fmt::format("it names {} channels but has {} pages, so they are counted together", channels,
                    images.size()));
    return;
  }
  layout.groups = channels;
  for (std::size_t index = 0; index < images.size(); ++index) {
    if (index % channels == 0) layout.frames.emplace_back();
    layout.frames.back().emplace_back(images[index]).group = index % channels;
  }
  // Labels name the channels only if they are the same in each frame.
  std::vector<std::string> labels = labels_of(tiff);
  if (labels.size() < channels ||
      !std::equal(labels.begin() + static_cast<std::ptrdiff_t>(channels), labels.end(),
                  labels.begin()))
    return;
  labels.resize(channels);
  layout.names = labels;
}

}  // namespace cohist::io
