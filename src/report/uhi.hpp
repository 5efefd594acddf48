// Saved histograms, in the serialization format of scikit-hep's UHI. What that has no field for
// stands under "writer_info"; docs/saving.md lists it.
#pragma once

#include <array>
#include <string>
#include <string_view>

#include "src/io/output.hpp"
#include "src/report/result.hpp"

namespace cohist::report {

inline constexpr int saved_format = 1;

/// In the order of Weights.
inline constexpr std::array<std::string_view, 4> saved_weights{"none", "i64", "u64", "f64"};

/// For the sums, and for the squares of real weights.
inline constexpr std::array<std::string_view, 2> plane_keys{"values", "variances"};
inline constexpr std::array<std::string_view, 2> plane_suffixes{"", "_squares"};

/// What the names of an axis's own fields end in.
[[nodiscard]] inline std::string axis_suffix(std::size_t axis) {
  return axis == 0 ? "" : std::string("_").append(std::to_string(axis + 1));
}

void write_uhi(io::Output& output, const Result& result);

/// Also reads other programs' counts or weights on regular or variable axes. Throws FileError.
[[nodiscard]] Result read_uhi(const std::string& path);

}  // namespace cohist::report
