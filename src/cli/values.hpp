// The values of flags. Each parser throws an InvalidArgument that names the flag.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "cohist/axis.hpp"
#include "cohist/options.hpp"
#include "src/io/read_options.hpp"

namespace cohist::cli {

[[nodiscard]] std::vector<std::string_view> split_at(char separator, std::string_view text);

/// A 64-bit integer exactly, or else the nearest double.
[[nodiscard]] Number parse_number(std::string_view flag, std::string_view text);

[[nodiscard]] std::vector<Number> parse_numbers(std::string_view flag, std::string_view text);

/// Such as 4096, 1e6 or 64K. K, M, G and T are powers of 1024, and may be followed by iB.
[[nodiscard]] std::uint64_t parse_size(std::string_view flag, std::string_view text,
                                       std::uint64_t least, std::uint64_t most);

void parse_ignore(std::string_view text, io::ReadOptions& reading);

[[nodiscard]] char parse_separator(std::string_view text);
[[nodiscard]] Split parse_alpha(std::string_view text);
[[nodiscard]] std::vector<int> parse_devices(std::string_view text);

}  // namespace cohist::cli
