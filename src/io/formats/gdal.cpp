#include "src/io/formats/gdal.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <sstream>

#include "cohist/error.hpp"
#include "kernels/keys.hpp"
#include "src/core/number_text.hpp"
#include "src/io/text.hpp"

namespace cohist::io {
namespace {

/// The number that a text begins with. Writers have left decimal commas there, and the "1.#INF" and
/// "1.#QNAN" of old Windows libraries.
std::optional<Number> gdal_number(std::string text) {
  text.erase(0, text.find_first_not_of(" \t\r\n+"));
  text.erase(text.find_last_not_of(" \t\r\n") + 1);
  if (const std::optional<Number> exact = core::from_text(text)) return exact;
  std::ranges::replace(text, ',', '.');
  char* end = nullptr;
  const double value = std::strtod(text.c_str(), &end);
  if (end == text.c_str()) return std::nullopt;
  if (*end != '#') return value;
  return std::string_view(end).starts_with("#INF") ? value * HUGE_VAL : std::nan("");
}

std::optional<Number> no_data_in(const std::string& text, ImageFacts& facts) {
  const std::optional<Number> value = gdal_number(text);
  if (!value && !text.empty()) {
    facts.notes.insert(
        fmt::format("its no-data value {} is not a number, and marks nothing; --ignore VALUE "
                    "leaves a value out",
                    quoted_text(text)));
  }
  return value;
}

void read_colour(const std::string& text, ImageFacts& facts) {
  facts.no_data_colour.clear();
  std::istringstream words(text);
  for (std::string word; words >> word;)
    facts.no_data_colour.push_back(gdal_number(word).value_or(NAN));
}

/// Both places have the same words for these, but for their case.
void read_of_band(std::uint64_t index, const std::string& what, const std::string& text,
                  ImageFacts& facts) {
  if (index >= facts.bands.size()) return;
  ImageFacts::Band& band = facts.bands[index];
  if (same_in_any_case(what, "scale")) band.scale = gdal_number(text).value_or(1);
  if (same_in_any_case(what, "offset")) band.offset = gdal_number(text).value_or(0);
  if (same_in_any_case(what, "description")) band.name = text;
  if (!same_in_any_case(what, "colorinterp")) return;
  if (facts.alpha == index) facts.alpha.reset();
  if (same_in_any_case(text, "alpha")) facts.alpha = index;
}

/// Where decimals would round the value, its bytes are given too.
std::optional<Number> exact_no_data(const XmlElement& element) {
  const std::string digits = element.word("le_hex_equiv");
  const char* const end = digits.data() + digits.size();
  std::uint64_t bits = 0;
  if (digits.size() != 16 || std::from_chars(digits.data(), end, bits, 16).ptr != end)
    return std::nullopt;
  return std::bit_cast<double>(kernels::byte_swapped(bits));
}

}  // namespace

void read_gdal_tags(std::string_view no_data, std::string_view metadata, ImageFacts& facts) {
  const std::optional<Number> value = no_data_in(std::string(no_data), facts);
  for (ImageFacts::Band& band : facts.bands) band.no_data = value;
  if (metadata.empty()) return;
  for (const XmlElement& item : xml_elements(metadata, {"Item"})) {
    if (item.word("name") == "NODATA_VALUES" && item.word("domain").empty())
      read_colour(item.text, facts);
    read_of_band(item.number("sample", ~0U), item.word("role"), item.text, facts);
  }
}

std::vector<XmlElement> aux_elements(std::string_view xml) {
  std::vector<XmlElement> elements =
      xml_elements(xml, {"Subdataset", "PAMRasterBand", "NoDataValue", "Scale", "Offset",
                         "Description", "ColorInterp", "Metadata", "MDI"});
  if (elements.empty()) throw Error("its XML is damaged");
  return elements;
}

std::multimap<std::size_t, std::size_t> aux_places(const std::vector<XmlElement>& elements) {
  std::multimap<std::size_t, std::size_t> places;
  std::vector<std::size_t> pages(elements.size());
  for (std::size_t place = 1; place < elements.size(); ++place) {
    const XmlElement& element = elements[place];
    pages[place] =
        element.name == "Subdataset" ? element.number("name", 0) - 1 : pages[element.parent];
    places.emplace(pages[place], place);
  }
  return places;
}

void read_aux(const std::vector<XmlElement>& elements, std::size_t place, ImageFacts& facts) {
  const XmlElement& element = elements[place];
  const XmlElement& parent = elements[element.parent];
  if (element.word("key") == "NODATA_VALUES" && parent.word("domain").empty() &&
      elements[parent.parent].name != "PAMRasterBand")
    read_colour(element.text, facts);
  const std::uint64_t index = parent.number("band", 0) - 1;
  if (parent.name != "PAMRasterBand" || index >= facts.bands.size()) return;
  read_of_band(index, element.name, element.text, facts);
  if (element.name != "NoDataValue") return;
  const std::optional<Number> exact = exact_no_data(element);
  facts.bands[index].no_data = exact ? exact : no_data_in(element.text, facts);
}

}  // namespace cohist::io
