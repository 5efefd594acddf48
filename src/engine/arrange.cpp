#include "src/engine/arrange.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <limits>
#include <string>
#include <tuple>

#include "cohist/error.hpp"
#include "src/core/sample_values.hpp"
#include "src/core/slots.hpp"
#include "support/require.hpp"

namespace cohist::engine {
namespace {

using kernels::Cell;
using kernels::Operand;
using kernels::RecordLayout;

// Far beyond any memory, and leaves room for sums of offsets.
constexpr double max_bytes = 0x1p62;

using support::require;

std::string text_of(std::span<const std::uint64_t> shape) {
  std::string text = "(";
  for (const std::uint64_t size : shape) {
    text.append(text.size() > 1 ? ", " : "").append(std::to_string(size));
  }
  return text + ")";
}

void check_array(const Array& array, const char* name, std::span<const std::uint64_t> shape) {
  if (!std::ranges::equal(array.shape, shape)) {
    throw InvalidArgument(std::string(name) + " has the shape " + text_of(array.shape) +
                          ", but the first column has " + text_of(shape));
  }
  require(array.strides.empty() || array.strides.size() == shape.size(),
          "an array needs a stride for each dimension, or none");
  double elements = 1;
  double reach = 0;
  for (std::size_t index = 0; index < shape.size(); ++index) {
    const auto size = static_cast<double>(shape[index]);
    elements *= size;
    if (!array.strides.empty() && size > 1)
      reach += size * std::abs(static_cast<double>(array.strides[index]));
  }
  if (elements == 0) return check_samples({array.data, 0, array.type});
  check_samples({array.data, 1, array.type});
  require(elements * 256 < max_bytes && reach < max_bytes, "no memory holds an array of that size");
}

/// Columns, masks and weights, in the order of a RecordLayout's operands. `Arrays` is Records or
/// GroupedValues, whose values take the place of the weights.
template <class Arrays>
std::vector<const Array*> checked_arrays(const Arrays& given, const Array* weights,
                                         const char* name) {
  require(given.columns.size() <= max_axes, "there can be at most 16 columns");
  require(given.keep.size() + given.skip.size() <= kernels::max_masks,
          "there can be at most 18 masks");
  std::vector<const Array*> arrays;
  const auto take = [&](const Array& array, const char* own_name) {
    check_array(array, own_name, (given.columns.empty() ? *weights : given.columns.front()).shape);
    arrays.push_back(&array);
  };
  for (const Array& column : given.columns) take(column, "a column");
  for (const std::vector<Array>* masks : {&given.keep, &given.skip}) {
    for (const Array& mask : *masks) {
      take(mask, "a mask");
      require(size_of(mask.type) == 1, "a mask must be of bytes");
    }
  }
  if (weights != nullptr) take(*weights, name);
  return arrays;
}

void check_fit(const Records& records, const Layout& layout) {
  if (records.columns.size() != layout.axes.size()) {
    throw InvalidArgument("there must be a column for each axis: the histogram has " +
                          std::to_string(layout.axes.size()) + ", and the input " +
                          std::to_string(records.columns.size()));
  }
  const std::vector<std::uint64_t>& shape = records.columns.front().shape;
  if (std::ranges::mismatch(layout.batch, shape).in1 != layout.batch.end()) {
    throw InvalidArgument("the input's shape " + text_of(shape) +
                          " does not begin with the histogram's batch shape " +
                          text_of(layout.batch));
  }
  require(layout.weights == Weights::none || records.weights,
          "the histogram sums weights, but there are none");
  if (!records.weights) return;
  require(layout.weights != Weights::none,
          "there are weights, but the histogram's layout has none");
  require(layout.weights == Weights::reals || !core::is_floating(records.weights->type),
          "the histogram sums integers, but the weights are floats");
}

/// A dimension of the input, with its stride in each array and among the histogram's cells.
struct Dimension {
  std::uint64_t size = 1;
  std::array<std::int64_t, std::tuple_size_v<decltype(RecordLayout::operands)>> strides{};
  std::int64_t cell_stride = 0;
};

/// The innermost first, and without those of size 1.
std::vector<Dimension> dimensions_of(std::span<const Array* const> arrays, std::size_t batch_rank,
                                     Cell row_cells) {
  const std::vector<std::uint64_t>& shape = arrays.front()->shape;
  std::vector<Dimension> dimensions;
  std::int64_t inner_elements = 1;
  std::int64_t inner_cells = row_cells;
  for (std::size_t index = shape.size(); index-- > 0;) {
    if (shape[index] == 1) continue;
    Dimension& dimension = dimensions.emplace_back(Dimension{shape[index]});
    std::ranges::transform(arrays, dimension.strides.begin(), [&](const Array* array) {
      return array->strides.empty()
                 ? inner_elements * static_cast<std::int64_t>(size_of(array->type))
                 : array->strides[index];
    });
    inner_elements *= static_cast<std::int64_t>(dimension.size);
    if (index >= batch_rank) continue;
    dimension.cell_stride = inner_cells;
    inner_cells *= static_cast<std::int64_t>(dimension.size);
  }
  return dimensions;
}

/// The order within a row is free, so the first column, or the values if there is none, is read
/// forwards and with small steps first.
void put_in_memory_order(std::vector<Dimension>& dimensions, RecordLayout& record_layout) {
  const std::size_t lead = record_layout.axis_count > 0 ? 0 : record_layout.mask_count;
  for (Dimension& dimension : dimensions) {
    if (dimension.strides[lead] >= 0 || dimension.cell_stride != 0) continue;
    for (std::size_t index = 0; index < record_layout.operand_count(); ++index) {
      std::int64_t& stride = dimension.strides[index];
      record_layout.operands[index].data += stride * static_cast<std::int64_t>(dimension.size - 1);
      stride = -stride;
    }
  }
  std::ranges::sort(dimensions, {}, [lead](const Dimension& dimension) {
    // A stride of 0, which only repeats the first column, wraps round and so sorts last.
    return std::pair(static_cast<std::uint64_t>(std::abs(dimension.strides[lead])) - 1,
                     dimension.cell_stride);
  });
}

bool continues(const Dimension& inner, const Dimension& outer) {
  const auto follows = [size = static_cast<std::int64_t>(inner.size)](std::int64_t inner_stride,
                                                                      std::int64_t outer_stride) {
    return inner_stride * size == outer_stride;
  };
  return follows(inner.cell_stride, outer.cell_stride) &&
         std::ranges::equal(inner.strides, outer.strides, follows);
}

void merge_neighbours(std::vector<Dimension>& dimensions) {
  for (std::size_t index = dimensions.size(); index-- > 1;) {
    if (!continues(dimensions[index - 1], dimensions[index])) continue;
    dimensions[index - 1].size *= dimensions[index].size;
    dimensions.erase(dimensions.begin() + static_cast<std::ptrdiff_t>(index));
  }
  require(dimensions.size() <= kernels::max_rank,
          "the input has more than 32 dimensions that cannot be merged");
}

void set_strides(std::span<const Dimension> dimensions, RecordLayout& record_layout) {
  record_layout.shape.rank = std::max(static_cast<unsigned>(dimensions.size()), 1U);
  for (std::size_t index = 0; index < dimensions.size(); ++index) {
    record_layout.shape.sizes[index] = kernels::Divisor(dimensions[index].size);
    record_layout.row_strides[index] = dimensions[index].cell_stride;
  }
  for (std::size_t which = 0; which < record_layout.operand_count(); ++which) {
    Operand& operand = record_layout.operands[which];
    std::int64_t inner_bytes = operand.bytes;
    auto address_bits = reinterpret_cast<std::uintptr_t>(operand.data);
    operand.dense = true;
    for (std::size_t index = 0; index < dimensions.size(); ++index) {
      operand.strides[index] = dimensions[index].strides[which];
      operand.dense = operand.dense && operand.strides[index] == inner_bytes;
      address_bits |= static_cast<std::uintptr_t>(operand.strides[index]);
      inner_bytes *= static_cast<std::int64_t>(dimensions[index].size);
    }
    operand.aligned = address_bits % operand.bytes == 0;
  }
}

/// A segment is a run of records that has a run of cells to itself. The dimensions that are
/// outermost both in memory and in the batch cut the input into segments.
void find_segments(std::span<const Dimension> dimensions, std::uint64_t cells, bool cuts,
                   RecordLayout& record_layout) {
  while (cuts && !dimensions.empty() &&
         static_cast<std::uint64_t>(dimensions.back().cell_stride) * dimensions.back().size ==
             cells) {
    record_layout.segments *= dimensions.back().size;
    cells /= dimensions.back().size;
    dimensions = dimensions.first(dimensions.size() - 1);
  }
  std::uint64_t records = 1;
  for (const Dimension& dimension : dimensions) {
    records *= dimension.size;
    record_layout.mixes_rows = record_layout.mixes_rows || dimension.cell_stride != 0;
  }
  record_layout.segment_records = kernels::Divisor(records);
  record_layout.segment_cells = static_cast<Cell>(cells);
}

template <class Arrays>
void set_operands(const Arrays& records, std::span<const Array* const> arrays,
                  RecordLayout& record_layout) {
  record_layout.axis_count = static_cast<unsigned>(records.columns.size());
  record_layout.mask_count = static_cast<unsigned>(records.keep.size() + records.skip.size());
  std::fill_n(record_layout.mask_keeps.begin(), records.keep.size(), true);
  std::ranges::transform(arrays, record_layout.operands.begin(), [](const Array* array) {
    const auto bytes = static_cast<std::uint32_t>(size_of(array->type));
    return Operand{static_cast<const std::byte*>(array->data), bytes, array->type,
                   array->byte_order != std::endian::native && bytes > 1};
  });
}

void set_axes(std::span<const Axis> axes, RecordLayout& record_layout) {
  for (std::size_t index = axes.size(); index-- > 0;) {
    record_layout.axes[index].bins = static_cast<Cell>(axes[index].bins());
    record_layout.axes[index].stride = record_layout.row_bins;
    record_layout.row_bins *= record_layout.axes[index].bins;
  }
}

void set_dimensions(std::span<const Array* const> arrays, std::size_t batch_rank, Segments segments,
                    RecordLayout& record_layout) {
  const std::span<const std::uint64_t> shape = arrays.front()->shape;
  if (std::ranges::count(shape, 0) > 0) {
    record_layout.segments = 0;
    return;
  }
  const Cell row_cells = record_layout.row_bins + core::slots_beside_bins;
  std::vector<Dimension> dimensions =
      dimensions_of(arrays.first(record_layout.operand_count()), batch_rank, row_cells);
  put_in_memory_order(dimensions, record_layout);
  if (segments == Segments::rows) std::ranges::stable_sort(dimensions, {}, &Dimension::cell_stride);
  merge_neighbours(dimensions);
  set_strides(dimensions, record_layout);
  std::uint64_t cells = row_cells;
  for (const std::uint64_t size : shape.first(batch_rank)) cells *= size;
  find_segments(dimensions, cells, segments != Segments::one, record_layout);
}

}  // namespace

void check_samples(const Samples& samples) {
  require(static_cast<int>(samples.type) < core::sample_type_count,
          "the samples' type is not a SampleType");
  require(samples.data != nullptr || samples.count == 0, "the samples' data is null");
  if (samples.count > std::numeric_limits<std::ptrdiff_t>::max() / size_of(samples.type)) {
    throw InvalidArgument("no memory holds " + std::to_string(samples.count) + " samples");
  }
}

void arrange(const Records& records, const Layout* layout, RecordLayout& record_layout) {
  require(!records.columns.empty() && records.columns.size() <= max_axes,
          "there must be 1 to 16 columns");
  const std::vector<const Array*> arrays = checked_arrays(
      records, records.weights ? &*records.weights : nullptr, "the array of weights");
  if (layout != nullptr) {
    check_fit(records, *layout);
    set_axes(layout->axes, record_layout);
    if (records.weights) {
      record_layout.values.keys = core::sort_keys_of(records.weights->type);
      record_layout.summing =
          layout->weights == Weights::reals ? kernels::Summing::powers : kernels::Summing::integers;
    }
  }
  set_operands(records, arrays, record_layout);
  set_dimensions(arrays, layout != nullptr ? layout->batch.size() : 0, Segments::as_in_memory,
                 record_layout);
}

std::span<const std::uint64_t> batch_of(const GroupedValues& input) {
  require(input.columns.size() == input.axes.size(), "there must be a column for each axis");
  require(input.batch_rank <= input.values.shape.size(),
          "the batch has more dimensions than the values");
  return std::span(input.values.shape).first(input.batch_rank);
}

std::uint64_t groups_in(std::span<const Axis> axes, std::span<const std::uint64_t> batch) {
  double groups = 1;
  for (const Axis& axis : axes) groups *= static_cast<double>(axis.bins());
  require(groups <= max_bins, "there can be at most 2^27 bins");
  for (const std::uint64_t size : batch) groups *= static_cast<double>(size);
  require(groups <= max_bins, "there can be at most 2^27 groups in all rows together");
  return static_cast<std::uint64_t>(groups);
}

void arrange(const GroupedValues& input, Segments segments, RecordLayout& record_layout) {
  std::ignore = groups_in(input.axes, batch_of(input));
  std::vector<const Array*> arrays = checked_arrays(input, &input.values, "the array of values");
  if (input.weights) {
    check_array(*input.weights, "the array of weights", input.values.shape);
    arrays.push_back(&*input.weights);
  }
  record_layout.weighs_values = input.weights.has_value();
  set_axes(input.axes, record_layout);
  record_layout.summing = kernels::Summing::buckets;
  record_layout.values.keys = core::sort_keys_of(input.values.type);
  set_operands(input, arrays, record_layout);
  set_dimensions(arrays, input.batch_rank, segments, record_layout);
  record_layout.group_cells =
      static_cast<Cell>(record_layout.segments * record_layout.segment_cells);
}

}  // namespace cohist::engine
