#include "src/io/text.hpp"

#include <algorithm>
#include <clocale>
#include <cstdint>
#include <cstdlib>
#include <cwchar>
#include <nlohmann/json.hpp>

#include "cohist/error.hpp"

namespace cohist::io {

namespace {

bool is_printable_ascii(std::string_view bytes) {
  return std::ranges::all_of(bytes, [](char letter) { return letter >= ' ' && letter < 0x7f; });
}

/// Whether it begins with a mark that would show the numbers after it backwards.
bool turns_direction(std::string_view text) {
  text = text.substr(0, 3);
  return (text >= "\xe2\x80\xaa" && text <= "\xe2\x80\xae") ||
         (text >= "\xe2\x81\xa6" && text <= "\xe2\x81\xa9");
}

}  // namespace

std::string json_text(std::string_view bytes) {
  return nlohmann::json(bytes).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

bool is_utf8(std::string_view bytes) {
  return is_printable_ascii(bytes) || nlohmann::json::parse(json_text(bytes)) == bytes;
}

std::string escaped_text(std::string_view text, bool always) {
  const bool looks_escaped = text.starts_with('"') && text.find('\\') != std::string_view::npos;
  const bool is_valid = valid_text(text) == text;
  if (is_valid && !looks_escaped && !always) return std::string(text);
  return nlohmann::json(text).dump(-1, ' ', !is_valid, nlohmann::json::error_handler_t::replace);
}

std::optional<std::string> unescaped_text(std::string_view text) {
  const nlohmann::json read = nlohmann::json::parse(text, nullptr, false);
  return read.is_string() ? std::optional(read.get<std::string>()) : std::nullopt;
}

std::string valid_text(std::string_view bytes) {
  if (is_printable_ascii(bytes)) return std::string(bytes);
  std::string text = nlohmann::json::parse(json_text(bytes));
  std::ranges::replace_if(
      text, [](unsigned char letter) { return letter < ' ' || letter == 0x7f; }, ' ');
  // Terminals also obey U+0080 to U+009F, and XML has no U+FFFE or U+FFFF.
  std::string kept;
  for (std::string_view rest = text; !rest.empty();) {
    std::size_t barred =
        rest.starts_with("\xef\xbf\xbe") || rest.starts_with("\xef\xbf\xbf") ? 3 : 0;
    if (rest.front() == '\xc2' && static_cast<unsigned char>(rest[1]) < 0xa0) barred = 2;
    if (turns_direction(rest)) barred = 3;
    kept += barred > 0 ? ' ' : rest.front();
    rest.remove_prefix(std::max<std::size_t>(barred, 1));
  }
  return kept;
}

Decoder::Decoder(const std::string& encoding) : converter_(iconv_open("UTF-8", encoding.c_str())) {
  if (reinterpret_cast<std::intptr_t>(converter_) != -1) return;
  throw InvalidArgument("--encoding " + quoted_text(encoding) +
                        " is none of those that iconv --list shows");
}

Decoder::~Decoder() {
  iconv_close(converter_);
}

std::size_t Decoder::decode(std::string_view bytes, std::string& text) {
  std::size_t left = bytes.size();
  std::size_t room = 4 * left;
  text.resize(text.size() + room);
  char* from = const_cast<char*>(bytes.data());  // which iconv only reads
  char* to = text.data() + text.size() - room;
  iconv(converter_, &from, &left, &to, &room);
  text.resize(text.size() - room);
  return bytes.size() - left;
}

std::optional<std::string> decoded(std::string_view bytes, const char* encoding) {
  std::string text;
  return Decoder(encoding).decode(bytes, text) == bytes.size() ? std::optional(text) : std::nullopt;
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
