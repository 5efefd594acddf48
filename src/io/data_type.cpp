#include "src/io/data_type.hpp"

#include <strings.h>

#include "cohist/error.hpp"
#include "src/core/sample_values.hpp"

namespace cohist::io {

std::string DataType::name() const {
  const bool big = byte_order == std::endian::big && size_of(type) > 1;
  return std::string(name_of(type)) + (big ? "be" : "");
}

DataType parse_data_type(std::string_view name) {
  const std::string wanted(name);
  const auto is = [&](const std::string& known) {
    return strcasecmp(known.c_str(), wanted.c_str()) == 0;
  };
  std::string all;
  for (int index = 0; index < core::sample_type_count; ++index) {
    const auto type = static_cast<SampleType>(index);
    const std::string plain(name_of(type));
    if (is(plain) || is(plain + "le")) return {type, std::endian::little};
    if (is(plain + "be")) return {type, std::endian::big};
    all += " " + plain;
  }
  throw InvalidArgument("--dtype '" + wanted + "' is not one of" + all +
                        " (append 'be' for big-endian)");
}

}  // namespace cohist::io
