#include "src/io/npy.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <optional>
#include <string_view>

#include "cohist/error.hpp"
#include "src/core/sample_values.hpp"

namespace cohist::io {
namespace {

constexpr std::string_view npy_magic = "\x93NUMPY";

[[noreturn]] void damaged(std::string_view fault) {
  throw Error(fmt::format("the .npy header is damaged: {}; copy or save it again", fault));
}

/// Such as "u2". NumPy has no code for bf16.
std::string type_code(SampleType type) {
  return fmt::format("{}{}", name_of(type).front(), size_of(type));
}

DataType parse_descr(std::string_view descr) {
  std::string_view code = descr;
  if (code.find_first_of("<>|=") == 0) code.remove_prefix(1);
  const std::endian order = descr.starts_with('>')   ? std::endian::big
                            : descr.starts_with('<') ? std::endian::little
                                                     : std::endian::native;
  if (code == "b1") return {SampleType::u8, order};
  for (int index = 0; index < core::sample_type_count; ++index) {
    const auto type = static_cast<SampleType>(index);
    if (type != SampleType::bf16 && code == type_code(type)) return {type, order};
  }
  throw Error(fmt::format(
      "its dtype {:?} is not supported; save it as bool, integers, or floats of up to 64 bits",
      descr.substr(0, 16)));
}

/// Reads the Python dictionary in a header.
class HeaderParser {
 public:
  explicit HeaderParser(std::string_view text) : rest_(text) {}

  NpyLayout parse() {
    std::optional<DataType> data_type;
    std::optional<std::uint64_t> samples;
    std::vector<std::uint64_t> shape;
    bool fortran_order = false;
    expect("{");
    while (!accept("}")) {
      const std::string_view key = quoted();
      expect(":");
      if (key == "descr") {
        if (accept("[")) throw Error("it holds records; save the one field that you want counted");
        data_type = parse_descr(quoted());
      } else if (key == "shape") {
        samples = read_shape(shape);
      } else if (key != "fortran_order") {
        damaged("it has an unknown key");
      } else {
        fortran_order = accept("True");
        if (!fortran_order) expect("False");
      }
      accept(",");
    }
    if (!data_type || !samples) damaged("it lacks 'descr' or 'shape'");
    return {*data_type, *samples, 0, shape, fortran_order};
  }

 private:
  bool accept(std::string_view token) {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!accept(token)) damaged(fmt::format("expected {:?}", token));
  }

  std::string_view quoted() {
    const bool double_quoted = accept("\"");
    if (!double_quoted) expect("'");
    const std::size_t end = rest_.find(double_quoted ? '"' : '\'');
    if (end == std::string_view::npos) damaged("a string does not end");
    const std::string_view text = rest_.substr(0, end);
    rest_.remove_prefix(end + 1);
    return text;
  }

  /// Returns the product of the lengths.
  std::uint64_t read_shape(std::vector<std::uint64_t>& shape) {
    shape.clear();
    std::uint64_t product = 1;
    expect("(");
    while (!accept(")")) {
      std::uint64_t& length = shape.emplace_back();
      const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), length);
      if (error != std::errc{}) damaged("the shape is not a list of sizes");
      if (__builtin_mul_overflow(product, length, &product))
        damaged("the shape is impossibly large");
      rest_.remove_prefix(static_cast<std::size_t>(end - rest_.data()));
      accept("L");  // as Python 2 wrote
      accept(",");
    }
    return product;
  }

  std::string_view rest_;
};

}  // namespace

NpyLayout parse_npy(std::string_view file) {
  const auto need = [&](std::size_t bytes) {
    if (file.size() < bytes) throw Error("the file is truncated: it ends inside the .npy header");
  };
  constexpr std::size_t length_at = npy_magic.size() + 2;
  need(length_at);
  const auto major = static_cast<unsigned char>(file[npy_magic.size()]);
  if (major < 1 || major > 3) {
    throw Error(fmt::format(".npy format version {} is not supported, only 1 to 3", major));
  }
  const std::size_t text_at = length_at + (major == 1 ? 2 : 4);
  need(text_at);
  std::size_t length = 0;
  for (std::size_t at = text_at; at-- > length_at;) {
    length = length << 8 | static_cast<unsigned char>(file[at]);
  }
  if (text_at + length > max_npy_header_bytes) damaged("it claims to be over 64 KiB long");
  need(text_at + length);

  NpyLayout layout = HeaderParser(file.substr(text_at, length)).parse();
  layout.data_offset = text_at + length;
  return layout;
}

std::string npy_header(DataType data_type, const std::vector<std::uint64_t>& shape) {
  if (data_type.type == SampleType::bf16) {
    throw InvalidArgument(".npy has no bf16; write a headerless file, with another ending");
  }
  const char order = data_type.byte_order == std::endian::big ? '>' : '<';
  std::string text = fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({},), }}",
                                 order, type_code(data_type.type), fmt::join(shape, ", "));
  // The data starts on a multiple of 64 bytes.
  text.append(63 - (npy_magic.size() + 4 + text.size()) % 64, ' ').push_back('\n');
  return std::string(npy_magic) + '\1' + '\0' + static_cast<char>(text.size() & 0xff) +
         static_cast<char>(text.size() >> 8) + text;
}

}  // namespace cohist::io
