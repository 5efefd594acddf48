// The one description of what a job reads.
#pragma once

#include <bitset>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <variant>

#include "cohist/histogram.hpp"
#include "cohist/records.hpp"
#include "cohist/report.hpp"
#include "kernels/record_layout.hpp"
#include "src/core/labels.hpp"
#include "src/engine/arrange.hpp"
#include "support/worklist/chunk_list.hpp"

namespace cohist::engine {

class Platform;

struct InputLocation {
  Memory memory = Memory::pageable;
  int device = 0;        ///< whose memory it is, or who pinned it
  bool managed = false;  ///< CPU threads read it, as they do pageable memory
};

/// The caller's arrays, checked and located. The worklist hands out its samples by number, and in
/// records a sample is one element of each array.
struct Input {
  /// The location is pageable until it is set.
  explicit Input(const Samples& contiguous);

  /// Each has a family of kernels. Contiguous samples are one dense array with no mask, weights or
  /// batch, and an empty input counts as that.
  std::variant<Samples, kernels::RecordLayout> arrays;
  std::uint64_t samples = 0;
  std::uint32_t sample_bytes = 1;  ///< in all the arrays together
  InputLocation location{};
  std::bitset<max_axes> has_slots{};  ///< for each column, whether find_slots() has replaced it

  [[nodiscard]] std::uint64_t bytes() const { return samples * sample_bytes; }
  [[nodiscard]] bool is_contiguous() const { return std::holds_alternative<Samples>(arrays); }
  [[nodiscard]] SampleType type_of(unsigned column) const;

  /// Call before stage(). Returns how many samples fit in a staging buffer of this size.
  std::uint64_t lay_out_buffer(std::size_t buffer_bytes);

  /// Copies some samples into a staging buffer, where the GPU's kernels can read them.
  void stage(support::Range range, std::byte* buffer) const;
};

// These throw InvalidArgument. `layout` is that of the histogram to fill, or null if there is none.
[[nodiscard]] Input describe(const Samples& samples, const Layout* layout, Platform& platform);
[[nodiscard]] Input describe(const Records& records, const Layout* layout, Platform& platform);

/// These are records, unless they are empty.
[[nodiscard]] Input describe(const GroupedValues& values, Segments segments, Platform& platform);

/// One column of some records, if it lies side by side and nothing is masked.
[[nodiscard]] std::optional<Samples> contiguous_column(const kernels::RecordLayout& records,
                                                       unsigned column);

/// Whether a histogram has one axis, and no weights, batch or labels.
[[nodiscard]] inline bool is_plain(const Layout& layout) {
  return layout.axes.size() == 1 && layout.weights == Weights::none && layout.batch.empty() &&
         core::Labels::table_of(layout.axes.front()).size == 0;
}

}  // namespace cohist::engine
