// The names that the reader and the writer share.
#pragma once

#include <array>
#include <string>
#include <string_view>

namespace cohist::uhi {

inline constexpr int format = 1;

/// In the order of Weights.
inline constexpr std::array<std::string_view, 4> weights_names{"none", "i64", "u64", "f64"};

/// For the sums, and for the squares of real weights.
inline constexpr std::array<std::string_view, 2> plane_keys{"values", "variances"};
inline constexpr std::array<std::string_view, 2> plane_suffixes{"", "_squares"};

/// Each tally's name, and its slot in a row of so many bins.
[[nodiscard]] inline auto tallies(std::size_t bins) {
  using Tally = std::pair<std::string, std::size_t>;
  return std::array{Tally{"underflow", 0}, Tally{"overflow", bins + 1}, Tally{"nan", bins + 2}};
}

/// What the names of an axis's own fields end in.
[[nodiscard]] inline std::string axis_suffix(std::size_t axis) {
  return axis == 0 ? "" : std::string("_").append(std::to_string(axis + 1));
}

}  // namespace cohist::uhi
