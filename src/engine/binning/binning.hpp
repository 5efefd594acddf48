// Chooses the binner for an axis and a sample type, and builds its tables.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "cohist/axis.hpp"
#include "cohist/histogram.hpp"
#include "kernels/binners.hpp"
#include "kernels/labels.hpp"
#include "support/worklist/chunk_list.hpp"

namespace cohist::engine {

struct BinningRequest {
  Axis axis;
  SampleType type;

  /// The bins to count. When the sides divide the bins, the other side's are counted as underflow
  /// and overflow, and then dropped.
  support::Range bins{0, axis.bins()};

  /// Keeps a table as small as the bins allow. Bytes still get a cell for each value.
  bool cell_per_slot = false;

  enum class Method : std::uint8_t {
    usual,
    given_slots,  ///< the samples are slots that were found already
    as_floats,    ///< 16-bit floats are widened, which spares a cell for each bit pattern
  };
  Method method = Method::usual;

  bool operator==(const BinningRequest&) const = default;
};

/// The quickest exact binner for a request, with the tables that it points to.
struct Binning {
  BinningRequest request;
  kernels::AnyBinner binner{};
  kernels::Cell cells = 0;
  std::vector<kernels::Cell> slot_of_cell{};  ///< empty if cells are slots
  std::span<const std::byte> thresholds{};
  std::span<const std::byte> guide{};
  std::vector<std::shared_ptr<const void>> storage{};  ///< owns the thresholds and the guide
  kernels::LabelTable labels{};  ///< of the axis, in place of the binner; only records can have one

  /// What a kernel is to do with these samples, which have the request's type.
  [[nodiscard]] kernels::Counting counting_of(const Samples& samples) const {
    const auto bytes = static_cast<std::uint32_t>(size_of(samples.type));
    return {binner, cells, bytes, samples.byte_order != std::endian::native && bytes > 1,
            static_cast<kernels::Cell>(thresholds.size() / std::max(bytes, 4U))};
  }

  /// Adds counts by cell to the slots of the whole axis, leaving out the other side's.
  void fold(const std::uint64_t* by_cell, std::span<std::uint64_t> by_slot) const noexcept;
};

/// Whether there is a bin for each value, which needs no thresholds.
[[nodiscard]] bool is_planned_at_once(const Axis& axis, SampleType type);

/// Otherwise this takes time in proportion to the bins.
[[nodiscard]] Binning choose_binning(const BinningRequest& request);

/// The binnings of the last fill, since fills often repeat. There is one for each axis, or for each
/// side if they divide the bins.
class BinningCache {
 public:
  const std::shared_ptr<const Binning>& get(std::size_t index, const BinningRequest& request) {
    std::shared_ptr<const Binning>& kept = kept_[index];
    if (!kept || kept->request != request)
      kept = std::make_shared<const Binning>(choose_binning(request));
    return kept;
  }

  [[nodiscard]] bool knows(std::size_t index, const Axis& axis) const {
    return kept_[index] && kept_[index]->request.method != BinningRequest::Method::given_slots &&
           kept_[index]->request.axis == axis;
  }

  [[nodiscard]] std::span<const std::shared_ptr<const Binning>> first(std::size_t count) const {
    return std::span(kept_).first(count);
  }

 private:
  std::array<std::shared_ptr<const Binning>, max_axes> kept_;
};

}  // namespace cohist::engine
