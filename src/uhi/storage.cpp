#include "src/uhi/storage.hpp"

#include <algorithm>
#include <cmath>

#include "src/core/sample_values.hpp"
#include "src/core/slots.hpp"
#include "src/uhi/fields.hpp"

namespace cohist::uhi {
namespace {

constexpr const char* mismatch = "it is damaged: its counts do not match its bins";

void add_to_slot(const core::Slots& slots, std::size_t plane, std::size_t slot, Number value) {
  if (slots.weights == Weights::reals) {
    slots.as<double>()[plane * slots.count() + slot] += static_cast<double>(value);
  } else if (slots.weights == Weights::signed_integers) {
    std::int64_t& sum = slots.as<std::int64_t>()[slot];
    value += static_cast<Number>(sum);
    require_of_file(core::is_whole(value) && value < 0x1p63L,
                    "it has a sum that is no 64-bit integer");
    sum = static_cast<std::int64_t>(value);
  } else {
    std::uint64_t& sum = slots.as<std::uint64_t>()[slot];
    sum = as_count(static_cast<Number>(sum) + static_cast<Number>(as_count(value)));
  }
}

struct Dimension {
  std::size_t size;
  std::size_t below;  ///< 1 if there is an underflow bin
  std::size_t above;

  [[nodiscard]] std::size_t length() const { return below + size + above; }
};

class PlaneReader {
 public:
  PlaneReader(Json axes, Histogram& histogram, std::size_t plane, bool as_nan)
      : slots_(core::Slots::for_writing(histogram)),
        plane_(plane),
        as_nan_(as_nan),
        categories_(histogram.layout().batch.size()) {
    const Layout& layout = histogram.layout();
    for (std::size_t index = 0; index < axes.size(); ++index) {
      const auto has = [&](const char* flow) { return axes[index].at(flow).flag() ? 1U : 0U; };
      dimensions_.push_back(index < categories_ ? Dimension{layout.batch[index], 0, has("flow")}
                                                : Dimension{layout.axes[index - categories_].bins(),
                                                            has("underflow"), has("overflow")});
    }
  }

  // NOLINTNEXTLINE(misc-no-recursion): once for each dimension
  void read_dense(Json values) {
    if (indices_.size() == dimensions_.size()) return add(values.number());
    const std::size_t length = dimensions_[indices_.size()].length();
    require_of_file(values.is_list() && values.size() == length, mismatch);
    for (indices_.push_back(0); indices_.back() < length; ++indices_.back())
      read_dense(values[indices_.back()]);
    indices_.pop_back();
  }

  void read_sparse(Json index, Json values) {
    indices_.resize(dimensions_.size());
    require_of_file(index.size() == dimensions_.size(), mismatch);
    for (std::size_t which = 0; which < dimensions_.size(); ++which)
      require_of_file(index[which].size() == values.size(), mismatch);
    for (std::size_t entry = 0; entry < values.size(); ++entry) {
      for (std::size_t which = 0; which < dimensions_.size(); ++which) {
        indices_[which] = index[which][entry].count();
        require_of_file(indices_[which] < dimensions_[which].length(), mismatch);
      }
      add(values[entry].number());
    }
  }

 private:
  void add(Number value) {
    if (value == 0) return;
    std::size_t row = 0;
    for (std::size_t which = 0; which < categories_; ++which) {
      require_of_file(indices_[which] < dimensions_[which].size,
                      "it has counts outside its categories");
      row = row * dimensions_[which].size + indices_[which];
    }
    add_to_slot(slots_, plane_, row * slots_.row_slots + slot(), as_nan_ ? NAN : value);
  }

  [[nodiscard]] std::size_t slot() const {
    std::size_t bin = 0;
    std::size_t bins = 1;
    bool is_above = false;
    for (std::size_t which = categories_; which < dimensions_.size(); ++which) {
      const Dimension& dimension = dimensions_[which];
      if (indices_[which] < dimension.below) return 0;
      is_above = is_above || indices_[which] - dimension.below == dimension.size;
      bin = bin * dimension.size + indices_[which] - dimension.below;
      bins *= dimension.size;
    }
    return (is_above ? bins : bin) + 1;
  }

  core::Slots slots_;
  std::size_t plane_;
  bool as_nan_;
  std::size_t categories_;
  std::vector<Dimension> dimensions_;
  std::vector<std::size_t> indices_;
};

/// One for each row, or none.
std::vector<Number> tallies_in(Json document, const std::string& name, std::size_t rows) {
  const std::optional<Json> field = own_field(document, name);
  if (!field) return {};
  std::vector<Number> numbers = field->numbers();
  require_of_file(numbers.size() == rows, "it is damaged: its tallies do not match its channels");
  return numbers;
}

void check_samples_fit(const core::Slots& slots) {
  for (std::size_t row = 0; row < slots.rows; ++row) {
    Number samples = 0;
    for (const std::uint64_t count :
         slots.as<std::uint64_t>().subspan(row * slots.row_slots, slots.row_slots))
      samples += static_cast<Number>(count);
    require_of_file(samples < 0x1p64L, "its counts add up to 2^64 or more");
  }
}

}  // namespace

void read_storage(Json document, Saved& saved) {
  const Json storage = document.at("storage");
  const core::Slots slots = core::Slots::for_writing(saved.histogram);
  for (std::size_t plane = 0; plane < (slots.has_squares ? 2U : 1U); ++plane) {
    // Plain doubles keep no squares, which are therefore NaN wherever there is a sum.
    const bool is_unknown = plane > 0 && storage.at("type").text() == "double";
    PlaneReader reader(document.at("axes"), saved.histogram, plane, is_unknown);
    const std::string key(plane_keys[is_unknown ? 0 : plane]);
    if (const std::optional<Json> index = storage.find({"index"})) {
      reader.read_sparse(*index, storage.at(key));
    } else if (slots.rows > 0 && (storage.find({"values"}) || storage.find({"variances"}))) {
      reader.read_dense(storage.at(key));
    }
    for (auto [name, slot] : tallies(slots.row_slots - core::slots_beside_bins)) {
      for (const Number tally :
           tallies_in(document, name.append(plane_suffixes[plane]), slots.rows))
        add_to_slot(slots, plane, std::exchange(slot, slot + slots.row_slots), tally);
    }
  }
  for (const Number ignored : tallies_in(document, "ignored", slots.rows))
    saved.notes.ignored.push_back(as_count(ignored));
  if (slots.weights == Weights::none) check_samples_fit(slots);
}

}  // namespace cohist::uhi
