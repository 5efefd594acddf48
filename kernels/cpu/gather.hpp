// Reading strided arrays on the CPU.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "kernels/record_layout.hpp"
#include "support/worklist/chunk_list.hpp"

namespace cohist::kernels::cpu {

/// Calls visit(offset, done, count) for each run of the records along the innermost dimension.
template <class Visit>
void for_each_run(const Shape& shape, const Strides& strides, support::Range records,
                  const Visit& visit) {
  const std::uint64_t width = shape.sizes[0].value();
  const std::uint64_t height = shape.sizes[1].value();
  const std::int64_t step = strides[0];
  const std::int64_t line_step = strides[1];
  const std::uint64_t all = records.size();
  for (std::uint64_t done = 0; done < all;) {
    const std::uint64_t line = shape.sizes[0].quotient(records.begin + done);
    const std::uint64_t column = records.begin + done - line * width;
    std::int64_t offset = shape.offset_of(records.begin + done - column, strides);
    const std::uint64_t first_count = std::min(width - column, all - done);
    visit(offset + static_cast<std::int64_t>(column) * step, done, first_count);
    done += first_count;
    // Lines may be as short as a pixel, so the rest of a plane takes no division.
    for (std::uint64_t lines = height - 1 - line % height; lines > 0 && done < all; --lines) {
      const std::uint64_t count = std::min(width, all - done);
      visit(offset += line_step, done, count);
      done += count;
    }
  }
}

/// Copies the operand's elements side by side, in their own byte order.
void gather(const Shape& shape, const Operand& operand, support::Range records, std::byte* to);

/// The elements side by side: where they lie if they lie so, or else in `buffer`.
[[nodiscard]] const std::byte* side_by_side(const Shape& shape, const Operand& operand,
                                            support::Range records, std::byte* buffer);

/// Writes 1 for each record that no mask takes out, and 0 for the others.
void find_unmasked(const RecordLayout& layout, support::Range records, std::uint8_t* counted);

}  // namespace cohist::kernels::cpu
