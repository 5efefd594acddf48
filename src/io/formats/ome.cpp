#include "src/io/formats/ome.hpp"

#include <expat.h>
#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <memory>
#include <new>
#include <string>
#include <utility>

#include "cohist/error.hpp"
#include "src/core/read_whole.hpp"

namespace cohist::io {
namespace {

constexpr std::uint64_t most_channels = 1 << 16;

struct Element {
  std::string name;  ///< without a prefix
  std::map<std::string, std::string> attributes{};
  std::string text{};

  [[nodiscard]] std::string word(const std::string& key) const {
    return attributes.contains(key) ? attributes.at(key) : "";
  }
  [[nodiscard]] std::uint64_t number(const std::string& key, std::uint32_t otherwise) const {
    std::uint32_t value = 0;
    return core::read_whole(word(key), value) ? value : otherwise;
  }
};

/// In the order in which they open. None if the XML is not well formed.
std::vector<Element> elements_of(std::string_view xml) {
  const std::unique_ptr<XML_ParserStruct, void (*)(XML_Parser)> parser(XML_ParserCreate(nullptr),
                                                                       XML_ParserFree);
  if (!parser) throw std::bad_alloc();
  std::vector<Element> elements;
  XML_SetUserData(parser.get(), &elements);
  XML_SetStartElementHandler(parser.get(), [](void* all, const char* name, const char** pairs) {
    const std::string_view full(name);
    Element& element = static_cast<std::vector<Element>*>(all)->emplace_back(
        Element{std::string(full.substr(full.find(':') + 1))});
    for (; pairs[0] != nullptr; pairs += 2) element.attributes[pairs[0]] = pairs[1];
  });
  XML_SetCharacterDataHandler(parser.get(), [](void* all, const char* text, int length) {
    static_cast<std::vector<Element>*>(all)->back().text.append(text,
                                                                static_cast<std::size_t>(length));
  });
  if (XML_Parse(parser.get(), xml.data(), static_cast<int>(xml.size()), 1) != XML_STATUS_OK)
    return {};
  return elements;
}

/// One of the file's images, in OME's sense: planes along Z, time and the groups of channels.
struct Series {
  Series(const Element& pixels, std::size_t samples) : order(pixels.word("DimensionOrder")) {
    std::erase_if(order,
                  [](char letter) { return letter != 'Z' && letter != 'T' && letter != 'C'; });
    for (const char letter : order) {
      sizes[letter] = std::max<std::uint64_t>(
          pixels.number(fmt::format("Size{}", letter), 1) / (letter == 'C' ? samples : 1), 1);
    }
    if (sizes.size() != 3 || order.size() != 3 || sizes['C'] * samples > most_channels)
      throw Error("its OME description is damaged, or has over 65,536 channels; save it again");
  }

  /// How many planes lie between two neighbours along the dimension, or 2^32 if that is more.
  [[nodiscard]] std::uint64_t stride(char dimension) const {
    std::uint64_t planes = 1;
    for (const char letter : order.substr(0, order.find(dimension)))
      planes = std::min<std::uint64_t>(planes * sizes.at(letter), std::uint64_t{1} << 32);
    return planes;
  }
  [[nodiscard]] std::uint64_t planes() const { return stride('*'); }

  std::string order;
  std::map<char, std::uint64_t> sizes;
  std::vector<std::string> names;
  std::vector<const Element*> runs;  ///< those of its TiffData that are about this file
  bool lists_runs = false;
};

std::vector<Series> series_in(const std::vector<Element>& elements, std::size_t samples) {
  const std::string own_file = elements.front().word("UUID");
  std::vector<Series> all;
  for (const Element& element : elements) {
    if (element.name == "Pixels") all.emplace_back(element, samples);
    if (all.empty()) continue;
    Series& series = all.back();
    if (element.name == "Channel") series.names.push_back(element.word("Name"));
    if (element.name == "TiffData") {
      series.runs.push_back(&element);
      series.lists_runs = true;
    }
    const bool is_elsewhere = element.name == "UUID" && !own_file.empty() &&
                              element.text.find(own_file) == std::string::npos;
    if (is_elsewhere && !series.runs.empty()) series.runs.pop_back();
  }
  return all;
}

/// Puts each page into its frame, once.
class Framer {
 public:
  explicit Framer(std::span<const TiffImage> images) {
    for (const TiffImage& image : images) left_.emplace(image.number, image);
  }

  void add(const Series& series) {
    frames_of_series_.clear();
    if (!series.lists_runs) add_run(series, next_page_, 0, series.planes());
    for (const Element* const run : series.runs) {
      std::uint64_t plane = 0;
      for (const char letter : series.order)
        plane += run->number(fmt::format("First{}", letter), 0) * series.stride(letter);
      add_run(series, run->number("IFD", 0), plane,
              run->number("PlaneCount", run->word("IFD").empty() ? ~0U : 1));
    }
  }

  [[nodiscard]] std::size_t left_out() const { return left_.size(); }

  std::vector<TiffFrame> frames;

 private:
  void add_run(const Series& series, std::uint64_t first_page, std::uint64_t first_plane,
               std::uint64_t count) {
    next_page_ =
        first_page + std::min(count, series.planes() - std::min(first_plane, series.planes()));
    for (auto page = left_.lower_bound(first_page); page != left_.end() && page->first < next_page_;
         page = left_.erase(page)) {
      const std::uint64_t plane = first_plane + page->first - first_page;
      const std::uint64_t group = plane / series.stride('C') % series.sizes.at('C');
      const auto [frame, is_new] =
          frames_of_series_.emplace(plane - group * series.stride('C'), frames.size());
      if (is_new) frames.emplace_back();
      frames[frame->second].emplace_back(page->second).group = group;
    }
  }

  std::map<std::uint64_t, TiffImage> left_;                // by page
  std::map<std::uint64_t, std::size_t> frames_of_series_;  // by the plane of their first group
  std::uint64_t next_page_ = 0;
};

}  // namespace

void arrange_as_ome(std::string_view description, std::size_t samples,
                    std::span<const TiffImage> images, TiffLayout& layout) {
  if (!layout.frames.empty() || (description.find("<OME") == std::string_view::npos &&
                                 description.find(":OME") == std::string_view::npos))
    return;
  const std::vector<Element> elements = elements_of(description);
  const std::vector<Series> all =
      elements.empty() ? std::vector<Series>() : series_in(elements, samples);
  if (all.empty()) {
    layout.notes.insert(
        "its OME description is damaged or lies in another file, so any channels that are pages "
        "are counted together");
    return;
  }
  const Series& widest =
      *std::ranges::max_element(all, {}, [](const Series& series) { return series.sizes.at('C'); });
  layout.names = widest.names;
  if (widest.sizes.at('C') == 1) return;
  Framer framer(images);
  for (const Series& series : all) {
    framer.add(series);
    if (series.names != widest.names || series.sizes.at('C') != widest.sizes.at('C'))
      layout.notes.insert("its OME images differ in their channels, which are matched by position");
  }
  if (framer.frames.empty())
    throw Error("its OME description names none of its pages; save it again");
  if (framer.left_out() > 0)
    layout.notes.insert(fmt::format("pages that its OME description does not name are left out: {}",
                                    framer.left_out()));
  layout.groups = widest.sizes.at('C');
  layout.frames = std::move(framer.frames);
}

}  // namespace cohist::io
