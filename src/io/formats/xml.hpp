#pragma once

#include <cstdint>
#include <initializer_list>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace cohist::io {

struct XmlElement {
  std::string name;        ///< without a prefix
  std::size_t parent = 0;  ///< the place of the nearest kept element around it
  std::map<std::string, std::string> attributes{};
  std::string text{};  ///< without blanks at its ends

  [[nodiscard]] std::string word(const std::string& key) const;
  [[nodiscard]] std::uint64_t number(const std::string& key, std::uint32_t otherwise) const;
};

/// The root and the elements with one of the `names`, in the order in which they open. None if the
/// XML is not well formed.
[[nodiscard]] std::vector<XmlElement> xml_elements(std::string_view xml,
                                                   std::initializer_list<std::string_view> names);

}  // namespace cohist::io
