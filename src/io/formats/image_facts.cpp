#include "src/io/formats/image_facts.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "cohist/error.hpp"
#include "src/core/number_text.hpp"
#include "src/io/text.hpp"

namespace cohist::io {

std::size_t BitMask::bytes_for(std::uint64_t pixels, std::size_t channels) {
  if (pixels / 8 > buffer_limit_bytes / channels) {
    throw Error(
        "its mask would have to be held whole, and needs over 256 MiB; --ignore none counts every "
        "pixel");
  }
  return (pixels + 7) / 8;
}

void ImageFacts::name(std::vector<std::string>& channels) const {
  std::vector<std::string> names(bands.size());
  std::ranges::transform(bands, names.begin(),
                         [](const Band& band) { return valid_text(band.name); });
  if (alpha && names[*alpha].empty()) names[*alpha] = "alpha";
  const std::set<std::string> distinct(names.begin(), names.end());
  if (names.size() > 1 && distinct.size() == names.size() && !distinct.contains(""))
    channels = names;
}

void ImageFacts::tell(Source& source) const {
  for (const std::string& text : notes) source.note(text);
  const auto scaled = std::ranges::find_if(
      bands, [](const Band& band) { return band.scale != 1 || band.offset != 0; });
  if (scaled == bands.end()) return;
  source.note(fmt::format(
      "the stored values are counted, without the scale and offset that it gives ({} and {}{})",
      core::exact_text(scaled->scale), core::exact_text(scaled->offset),
      bands.size() > 1 ? fmt::format(" for channel {}", scaled - bands.begin() + 1) : ""));
}

}  // namespace cohist::io
