// Saved histograms, in the serialization format of scikit-hep's UHI. What that has no field for
// stands under "writer_info"; docs/saving.md lists it. The command and Python each bring their own
// JSON library, so that the package needs none to build.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cohist/histogram.hpp"
#include "src/uhi/json.hpp"

namespace cohist::uhi {

struct AxisNotes {
  std::string label{};
  std::string name{};
  bool can_be_filled = true;  ///< not if it wraps around or grows in the program that made it
  std::string unit{};
};

/// All that a file keeps beside the bins.
struct Notes {
  std::vector<AxisNotes> axes{};
  std::vector<std::string> channels{};  ///< the names of a batch's rows, or of the only row, if any
  std::vector<std::uint64_t> ignored{};  ///< for each row, or empty
  bool integers = false;                 ///< every sample was one
  std::string label{};
  std::string name{};
  std::string unit{};                      ///< of the weights
  std::vector<std::string> key_columns{};  ///< if the channels are groups, as --group-by named them
};

struct Saved {
  Histogram histogram;
  Notes notes;
};

/// Also reads other programs' counts or weights on regular or variable axes. Throws an Error that
/// says what is wrong with the document.
[[nodiscard]] Saved read(Json document);

struct Output {
  std::function<void(std::string_view)> write;
  std::function<std::string(std::string_view)> quoted;  ///< as a JSON string
  bool has_values = true;                               ///< or else the caller adds the storage's
};

/// The rows of the `parts`, which have the same axes, make up the `batch`.
void write(const Output& output, std::span<const Histogram* const> parts,
           std::span<const std::uint64_t> batch, const Notes& notes);

/// How an axis's exact edges are kept: by the name of a rule and the two ends, or all "listed".
struct Rule {
  std::string name;
  std::vector<Number> edges;
};

[[nodiscard]] Rule rule_of(const Axis& axis);
[[nodiscard]] Axis axis_of(Rule rule, std::uint64_t bins);

}  // namespace cohist::uhi
