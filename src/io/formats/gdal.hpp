// What GDAL records of an image, in a TIFF file's tags or in NAME.aux.xml.
#pragma once

#include <map>
#include <string_view>
#include <vector>

#include "src/io/formats/image_facts.hpp"
#include "src/io/formats/xml.hpp"

namespace cohist::io {

/// The texts of the tags GDAL_NODATA and GDAL_METADATA, which may be empty.
void read_gdal_tags(std::string_view no_data, std::string_view metadata, ImageFacts& facts);

/// Of an .aux.xml file. Throws if it is damaged.
[[nodiscard]] std::vector<XmlElement> aux_elements(std::string_view xml);

/// The places of those elements, by the page that they are about.
[[nodiscard]] std::multimap<std::size_t, std::size_t> aux_places(
    const std::vector<XmlElement>& elements);

/// Takes in what the element at that place says.
void read_aux(const std::vector<XmlElement>& elements, std::size_t place, ImageFacts& facts);

}  // namespace cohist::io
