#include "python/src/blocks.hpp"

#include <nanobind/stl/optional.h>

#include <algorithm>
#include <future>
#include <string>

#include "python/src/without_gil.hpp"
#include "src/engine/tuning.hpp"

namespace cohist::python {
namespace {

// Quantiles are promised to take under 64 MiB.
constexpr std::uint64_t spool_memory_bytes = 16 << 20;

void check_type(SampleType declared, SampleType found) {
  if (declared == found) return;
  const std::string fault = "a block holds " + std::string(name_of(found)) +
                            " values, but its array declares " + std::string(name_of(declared)) +
                            "; convert the array first, as with .astype(float)";
  throw nb::type_error(fault.c_str());
}

void check_count(bool is_declared) {
  if (!is_declared) throw nb::type_error("a block has other arrays than were declared");
}

}  // namespace

Form::Form(nb::handle declared)
    : batch(nb::cast<std::vector<std::uint64_t>>(declared[2])),
      size(nb::cast<std::optional<std::uint64_t>>(declared[3])) {
  const nb::object types = declared[0];
  for (const nb::handle type : types) columns.push_back(sample_type_of(nb::cast<int>(type)));
  check_count(!columns.empty());
  if (const nb::object type = declared[1]; !type.is_none())
    weights = sample_type_of(nb::cast<int>(type));
}

void Form::check(const Records& records) const {
  check_count(records.columns.size() == columns.size() &&
              records.weights.has_value() == weights.has_value());
  for (std::size_t index = 0; index < columns.size(); ++index)
    check_type(columns[index], records.columns[index].type);
  if (weights && records.weights) check_type(*weights, records.weights->type);
}

void Form::check_is(const Form& other) const {
  check_count(columns == other.columns && weights == other.weights);
}

bool Blocks::read_next() {
  const WithGil holding;
  const support::Stopwatch clock;
  if (!iterator_) iterator_ = nb::iter(read_());
  const nb::object pair = next_of(iterator_);
  if (!pair) return false;
  const nb::object records = pair[1];
  query::Block block = block_of(records);
  block.first_row = nb::cast<std::vector<std::uint64_t>>(pair[0]);
  form.check(block.records);
  held_.push_back({std::move(block), records, clock.seconds()});
  return true;
}

const query::Block* Blocks::whole() {
  if (!is_one_block_ && read_next()) {
    const Held& first = held_.front();
    query::for_each_array(first.block.records,
                          [this](const Array& array) { record_bytes_ += size_of(array.type); });
    bytes_per_second_ =
        static_cast<double>(query::records_in(first.block.records) * record_bytes_) /
        first.read_seconds;
    is_one_block_ = !read_next();
  }
  is_one_block_ = is_one_block_.value_or(false);
  return *is_one_block_ ? &held_.front().block : nullptr;
}

void Blocks::read(const query::TakeBlock& take) {
  while (!held_.empty() || read_next()) {
    const Held& held = held_.front();
    if (query::records_in(held.block.records) >= tuning::least_overlapped_records &&
        held.read_seconds >= tuning::least_overlapped_read_seconds) {
      std::future<void> taken = std::async(std::launch::async | std::launch::deferred,
                                           [&take, &held] { take(held.block); });
      if (held_.size() == 1) read_next();
      taken.get();
    } else {
      take(held.block);
    }
    const WithGil holding;
    held_.pop_front();
  }
  const WithGil holding;
  iterator_.reset();
}

query::SpoolLimits Blocks::spool_limits() const {
  using query::SpoolLimits;
  if (!can_repeat_) return {spool_memory_bytes, SpoolLimits::part_if_needed};
  if (bytes_per_second_ >= tuning::spool_bytes_per_second) return {};
  return {spool_memory_bytes, SpoolLimits::part_if_quicker, form.size.value_or(0) * record_bytes_};
}

}  // namespace cohist::python
