// An axis laid along a line from 0 to 1, for the terminal and for pictures.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "cohist/axis.hpp"
#include "src/report/result.hpp"
#include "src/report/values.hpp"

namespace cohist::report {

/// With no digit much finer than `resolution`.
[[nodiscard]] std::string number_label(Number value, Number resolution);

/// An edge, with as few digits as tell it from its neighbours.
[[nodiscard]] std::string edge_label(const Axis& axis, std::size_t index);

/// Whether all bins are equally wide, but for rounding.
[[nodiscard]] bool is_even(const Axis& axis);

class Scale {
 public:
  struct Tick {
    double place = 0;
    std::string label;
  };

  /// With `equal_bins`, uneven bins are drawn equally wide.
  Scale(Axis axis, bool equal_bins);

  [[nodiscard]] double place_of_edge(std::size_t index) const;

  /// At round values where there are any. About `most` at most.
  [[nodiscard]] std::vector<Tick> ticks(std::size_t most) const;

  /// Of an edge of any axis that common_scale() was given.
  [[nodiscard]] double place_of_edge(const Axis& axis, std::size_t index) const;

 private:
  enum class Kind : std::uint8_t { linear, logarithmic, by_bin };

  friend Scale common_scale(const Result& result);

  [[nodiscard]] double place_of(Number value) const;
  [[nodiscard]] std::vector<Tick> round_ticks(std::size_t most) const;
  [[nodiscard]] std::vector<Tick> decade_ticks(std::size_t most) const;

  Axis axis_;
  Number lo_;
  Number hi_;
  Kind kind_ = Kind::by_bin;
};

/// One on which all the result's channels lie. Throws Error if they differ and there is none.
[[nodiscard]] Scale common_scale(const Result& result);

/// The fewest bins to a bar that give `most` bars or fewer, and if possible no short last bar.
[[nodiscard]] std::size_t bins_per_bar(std::size_t bins, std::size_t most);

/// Cumulative heights begin with the underflow.
[[nodiscard]] std::vector<Number> bar_heights(const Values& values, std::size_t bins_each,
                                              const View& view);

/// Whether the values are positive, span decades, and lie mostly in a linear axis's first bar.
[[nodiscard]] bool wants_log_axis(const Histogram& histogram);

/// The least height that a logarithmic scale must show.
[[nodiscard]] Number log_unit(const Values& values, std::span<const Number> heights);

/// The least of 1, 2 or 5 times a power of ten that is `least` or more.
[[nodiscard]] Number round_step(Number least);

}  // namespace cohist::report
