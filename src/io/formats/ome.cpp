#include "src/io/formats/ome.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <string>
#include <utility>

#include "cohist/error.hpp"
#include "src/io/formats/side_files.hpp"
#include "src/io/formats/tiff_directories.hpp"
#include "src/io/formats/xml.hpp"
#include "src/io/text.hpp"

namespace cohist::io {
namespace {

using Element = XmlElement;

std::vector<Element> ome_elements(std::string_view xml) {
  return xml_elements(xml, {"Pixels", "Channel", "TiffData", "UUID", "BinaryOnly"});
}

/// A file of a set may leave the description to another beside it, which is XML or TIFF.
std::vector<Element> elements_elsewhere(const Element& pointer, const std::string& path) {
  const std::filesystem::path name = std::filesystem::path(pointer.word("MetadataFile")).filename();
  const std::optional<std::string> found =
      file_beside(std::filesystem::path(path).replace_filename(name), "");
  if (path.empty() || !found) return {};
  try {
    InputFile file(*found);
    if (file.peek(2) == "II" || file.peek(2) == "MM") {
      file.make_seekable();
      return ome_elements(TiffHandle(file).text(TIFFTAG_IMAGEDESCRIPTION));
    }
    return ome_elements(file.read(std::min(file.size().value_or(0), buffer_limit_bytes)));
  } catch (const Error&) {
    return {};
  }
}

/// The UUID by which the description knows this file: its own, or else the one with its name, or
/// else the only one. Nothing if that cannot be told.
std::optional<std::string> own_uuid(const std::vector<Element>& elements, const std::string& root,
                                    const std::string& path) {
  const auto name_in = [](const std::string& text) {
    return std::filesystem::path(text).filename().string();
  };
  std::set<std::string> all;
  std::optional<std::string> named;
  for (const Element& element : elements) {
    if (element.name != "UUID") continue;
    if (!root.empty() && element.text == root) return root;
    all.insert(element.text);
    if (!path.empty() && same_in_any_case(name_in(element.word("FileName")), name_in(path)))
      named = element.text;
  }
  if (named) return named;
  if (!root.empty() || all.empty()) return root;
  return all.size() == 1 ? std::optional(*all.begin()) : std::nullopt;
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

  [[nodiscard]] bool names_its_groups() const {
    const std::set<std::string> distinct(names.begin(), names.end());
    return names.size() == sizes.at('C') && distinct.size() == names.size() &&
           !distinct.contains("");
  }

  std::string order;
  std::map<char, std::uint64_t> sizes;
  std::vector<std::string> names;
  std::vector<std::size_t> groups;   ///< the file's for each of its own, or none if they are alike
  std::vector<const Element*> runs;  ///< those of its TiffData that are about this file
  bool lists_runs = false;
};

std::vector<Series> series_in(const std::vector<Element>& elements,
                              const std::optional<std::string>& own_file, std::size_t samples) {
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
    if (element.name == "UUID" && element.text != own_file && !series.runs.empty())
      series.runs.pop_back();
  }
  return all;
}

/// Channels of several series are the same if their names are, or else if their places are.
void match_groups(std::vector<Series>& all, TiffLayout& layout) {
  if (std::ranges::all_of(all, &Series::names_its_groups)) {
    std::map<std::string, std::size_t> known;
    for (Series& series : all) {
      for (const std::string& name : series.names) {
        const auto [entry, is_new] = known.emplace(name, known.size());
        if (is_new) layout.names.push_back(name);
        series.groups.push_back(entry->second);
      }
    }
    layout.groups = known.size();
    if (layout.groups > most_channels) throw Error("its OME description has over 65,536 channels");
    return;
  }
  const Series& widest =
      *std::ranges::max_element(all, {}, [](const Series& series) { return series.sizes.at('C'); });
  layout.names = widest.names;
  layout.groups = widest.sizes.at('C');
  if (layout.groups > 1 && std::ranges::any_of(all, [&](const Series& series) {
        return series.names != widest.names || series.sizes.at('C') != layout.groups;
      }))
    layout.notes.insert(
        "its OME images differ in their channels and lack names for some, so they are matched by "
        "position");
}

/// Puts each page into its frame, once.
class Framer {
 public:
  explicit Framer(std::span<const TiffImage> images) {
    for (const TiffImage& image : images) {
      if (!left_.emplace(image.number, image).second) shadowed_.insert(image.number);
    }
  }

  void add(const Series& series) {
    frames_of_series_.clear();
    if (!series.lists_runs) add_run(series, next_page_, 0, series.planes());
    for (const Element* const run : series.runs) {
      std::uint64_t plane = 0;
      for (const char letter : series.order)
        plane += run->number(fmt::format("First{}", letter), 0) * series.stride(letter);
      const std::string count = run->word("PlaneCount").empty() ? "NumPlanes" : "PlaneCount";
      const std::uint64_t planes = run->number(count, run->word("IFD").empty() ? 0 : 1);
      add_run(series, run->number("IFD", 0), plane, planes > 0 ? planes : series.planes());
    }
  }

  /// The pages with an image that is in no frame.
  [[nodiscard]] std::set<std::size_t> left_out() const {
    std::set<std::size_t> pages = shadowed_;
    for (const auto& [number, image] : left_) pages.insert(number);
    return pages;
  }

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
      frames[frame->second].emplace_back(page->second).group =
          series.groups.empty() ? group : series.groups[group];
    }
  }

  std::map<std::uint64_t, TiffImage> left_;                // by page
  std::map<std::uint64_t, std::size_t> frames_of_series_;  // by the plane of their first group
  std::set<std::size_t> shadowed_;                         // pages with further images under them
  std::uint64_t next_page_ = 0;
};

}  // namespace

void arrange_as_ome(std::string_view description, const std::string& path, std::size_t samples,
                    std::span<const TiffImage> images, TiffLayout& layout) {
  if (description.find("<OME") == std::string_view::npos &&
      description.find(":OME") == std::string_view::npos)
    return;
  std::vector<Element> elements = ome_elements(description);
  const std::string root = elements.empty() ? "" : elements.front().word("UUID");
  if (const auto pointer = std::ranges::find(elements, "BinaryOnly", &Element::name);
      pointer != elements.end())
    elements = elements_elsewhere(*pointer, path);
  const std::optional<std::string> own_file = own_uuid(elements, root, path);
  std::vector<Series> all = series_in(elements, own_file, samples);
  if (all.empty()) {
    layout.notes.insert(
        "its OME description is damaged or lies in a file that is not beside it, so any channels "
        "that are pages are counted together");
    return;
  }
  match_groups(all, layout);
  if (layout.groups == 1) return;
  if (!own_file) {
    throw Error(
        "it is one of a set of OME files, which only their names tell apart; give it as a file "
        "with "
        "the name that it was saved under");
  }
  Framer framer(images);
  for (const Series& series : all) framer.add(series);
  if (framer.frames.empty())
    throw Error("its OME description names none of its pages; save it again");
  if (const std::set<std::size_t> pages = framer.left_out(); !pages.empty()) {
    layout.notes.insert(fmt::format(
        "images that its OME description does not name are left out, on {}", pages_text(pages)));
  }
  layout.frames = std::move(framer.frames);
}

}  // namespace cohist::io
