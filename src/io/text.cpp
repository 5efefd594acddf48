#include "src/io/text.hpp"

#include <iconv.h>

#include <algorithm>
#include <clocale>
#include <cstdint>
#include <cstdlib>
#include <cwchar>
#include <nlohmann/json.hpp>

namespace cohist::io {

std::string json_text(std::string_view bytes) {
  return nlohmann::json(bytes).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

std::string valid_text(std::string_view bytes) {
  std::string text = nlohmann::json::parse(json_text(bytes));
  std::ranges::replace_if(
      text, [](unsigned char letter) { return letter < ' ' || letter == 0x7f; }, ' ');
  // Terminals also obey U+0080 to U+009F, and XML has no U+FFFE or U+FFFF.
  std::string kept;
  for (std::string_view rest = text; !rest.empty();) {
    std::size_t barred =
        rest.starts_with("\xef\xbf\xbe") || rest.starts_with("\xef\xbf\xbf") ? 3 : 0;
    if (rest.front() == '\xc2' && static_cast<unsigned char>(rest[1]) < 0xa0) barred = 2;
    kept += barred > 0 ? ' ' : rest.front();
    rest.remove_prefix(std::max<std::size_t>(barred, 1));
  }
  return kept;
}

std::optional<std::string> decoded(std::string bytes, const char* encoding) {
  std::string text(4 * bytes.size(), 0);
  char* from = bytes.data();
  char* to = text.data();
  std::size_t left = bytes.size();
  std::size_t room = text.size();
  iconv_t converter = iconv_open("UTF-8", encoding);
  if (reinterpret_cast<std::intptr_t>(converter) == -1) return std::nullopt;
  iconv(converter, &from, &left, &to, &room);
  iconv_close(converter);
  text.resize(text.size() - room);
  return left == 0 ? std::optional(text) : std::nullopt;
}

std::string quoted_text(std::string_view bytes) {
  constexpr std::size_t most = 40;
  return std::string("'")
      .append(valid_text(bytes.substr(0, most)))
      .append(bytes.size() > most ? "...'" : "'");
}

bool same_in_any_case(std::string_view one, std::string_view other) {
  if (one.size() != other.size()) return false;
  static const locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  const auto wide = [](std::string_view bytes) {
    std::wstring letters(bytes.size() + 1, 0);
    std::mbstowcs(letters.data(), valid_text(bytes).c_str(), bytes.size());
    return letters;
  };
  const locale_t before = uselocale(utf8);
  const bool same = wcscasecmp(wide(one).c_str(), wide(other).c_str()) == 0;
  uselocale(before);
  return same;
}

}  // namespace cohist::io
