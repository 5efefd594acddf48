#include "src/io/formats/xml.hpp"

#include <expat.h>

#include <algorithm>
#include <memory>
#include <new>
#include <utility>

#include "src/core/read_whole.hpp"

namespace cohist::io {
namespace {

struct XmlTree {
  struct Open {
    std::size_t nearest_kept;
    bool is_kept;
  };

  static void start(void* self, const char* name, const char** pairs) {
    XmlTree& tree = *static_cast<XmlTree*>(self);
    std::string_view own(name);
    own.remove_prefix(own.find(':') + 1);
    const std::size_t parent = tree.open.empty() ? 0 : tree.open.back().nearest_kept;
    const bool is_kept = tree.open.empty() || std::ranges::count(tree.names, own) > 0;
    tree.open.push_back({is_kept ? tree.elements.size() : parent, is_kept});
    if (!is_kept) return;
    XmlElement& element = tree.elements.emplace_back(XmlElement{std::string(own), parent});
    for (; pairs[0] != nullptr; pairs += 2) element.attributes[pairs[0]] = pairs[1];
  }

  static void end(void* self, const char* /*name*/) {
    static_cast<XmlTree*>(self)->open.pop_back();
  }

  static void add_text(void* self, const char* text, int length) {
    XmlTree& tree = *static_cast<XmlTree*>(self);
    if (const Open& inner = tree.open.back(); inner.is_kept)
      tree.elements[inner.nearest_kept].text.append(text, static_cast<std::size_t>(length));
  }

  std::initializer_list<std::string_view> names;
  std::vector<XmlElement> elements{};
  std::vector<Open> open{};
};

}  // namespace

std::string XmlElement::word(const std::string& key) const {
  return attributes.contains(key) ? attributes.at(key) : "";
}

std::uint64_t XmlElement::number(const std::string& key, std::uint32_t otherwise) const {
  std::uint32_t value = 0;
  return core::read_whole(word(key), value) ? value : otherwise;
}

std::vector<XmlElement> xml_elements(std::string_view xml,
                                     std::initializer_list<std::string_view> names) {
  // Some writers put a micro sign or a name in their own code page.
  for (const char* const encoding : {static_cast<const char*>(nullptr), "ISO-8859-1"}) {
    const std::unique_ptr<XML_ParserStruct, void (*)(XML_Parser)> parser(XML_ParserCreate(encoding),
                                                                         XML_ParserFree);
    if (!parser) throw std::bad_alloc();
    XmlTree tree{names};
    XML_SetUserData(parser.get(), &tree);
    XML_SetElementHandler(parser.get(), XmlTree::start, XmlTree::end);
    XML_SetCharacterDataHandler(parser.get(), XmlTree::add_text);
    if (XML_Parse(parser.get(), xml.data(), static_cast<int>(xml.size()), 1) != XML_STATUS_OK)
      continue;
    for (XmlElement& element : tree.elements) {
      element.text.erase(element.text.find_last_not_of(" \t\r\n") + 1);
      element.text.erase(0, element.text.find_first_not_of(" \t\r\n"));
    }
    return std::move(tree.elements);
  }
  return {};
}

}  // namespace cohist::io
