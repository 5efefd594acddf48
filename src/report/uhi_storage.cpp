#include "src/report/uhi_storage.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <sstream>

#include "cohist/error.hpp"
#include "src/core/number_text.hpp"
#include "src/core/sample_values.hpp"
#include "src/core/slots.hpp"
#include "src/report/uhi.hpp"

namespace cohist::report {
namespace {

using Json = nlohmann::json;

constexpr const char* mismatch = "it is damaged: its counts do not match its bins";

Number number_named(const std::string& word) {
  if (word == "nan") return std::numeric_limits<Number>::quiet_NaN();
  const std::optional<Number> number = core::from_text(word);
  require_of_file(number.has_value(), "it is damaged: there is a word among its numbers");
  return *number;
}

void add_to_slot(Histogram& histogram, std::size_t plane, std::size_t slot, Number value) {
  const core::Slots slots = core::Slots::for_writing(histogram);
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
  PlaneReader(const Json& axes, Result& result, std::size_t plane, bool as_nan)
      : result_(result),
        plane_(plane),
        as_nan_(as_nan),
        categories_(axes.size() - result.layout().axes.size()) {
    for (const Json& axis : axes) {
      const auto has = [&](const char* flow) { return axis.at(flow).get<bool>() ? 1U : 0U; };
      const std::size_t index = dimensions_.size();
      dimensions_.push_back(index < categories_
                                ? Dimension{axis.at("categories").size(), 0, has("flow")}
                                : Dimension{result.layout().axes[index - categories_].bins(),
                                            has("underflow"), has("overflow")});
    }
  }

  void read_dense(const Json& values) {
    if (indices_.size() == dimensions_.size()) return add(number_in(values));
    require_of_file(values.is_array() && values.size() == dimensions_[indices_.size()].length(),
                    mismatch);
    indices_.push_back(0);
    for (const Json& inner : values) {
      read_dense(inner);
      ++indices_.back();
    }
    indices_.pop_back();
  }

  void read_sparse(const Json& index, const Json& values) {
    indices_.resize(dimensions_.size());
    require_of_file(list_in(index).size() == dimensions_.size(), mismatch);
    for (const Json& along : index)
      require_of_file(list_in(along).size() == list_in(values).size(), mismatch);
    for (std::size_t entry = 0; entry < values.size(); ++entry) {
      for (std::size_t which = 0; which < dimensions_.size(); ++which) {
        indices_[which] = as_count(number_in(index.at(which).at(entry)));
        require_of_file(indices_[which] < dimensions_[which].length(), mismatch);
      }
      add(number_in(values.at(entry)));
    }
  }

 private:
  void add(Number value) {
    if (value == 0) return;
    std::size_t channel = 0;
    for (std::size_t which = 0; which < categories_; ++which) {
      require_of_file(indices_[which] < dimensions_[which].size,
                      "it has counts outside its named channels");
      channel = channel * dimensions_[which].size + indices_[which];
    }
    add_to_slot(result_.channels[channel].histogram, plane_, slot(),
                as_nan_ ? number_named("nan") : value);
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

  Result& result_;
  std::size_t plane_;
  bool as_nan_;
  std::size_t categories_;
  std::vector<Dimension> dimensions_;
  std::vector<std::size_t> indices_;
};

/// One for each channel.
std::vector<Number> tallies_in(const Json& own, const std::string& name, const Result& result) {
  if (!own.contains(name)) return std::vector<Number>(result.channels.size());
  std::vector<Number> numbers = numbers_in(own.at(name));
  require_of_file(numbers.size() == result.channels.size(),
                  "it is damaged: its tallies do not match its channels");
  return numbers;
}

void read_tallies(const Json& own, std::size_t plane, Result& result) {
  const std::size_t bins =
      core::Slots(result.channels.front().histogram).row_slots - core::slots_beside_bins;
  for (const auto& [name, slot] : {std::pair("underflow", std::size_t{0}),
                                   std::pair("overflow", bins + 1), std::pair("nan", bins + 2)}) {
    const std::vector<Number> tallies =
        tallies_in(own, std::string(name).append(plane_suffixes[plane]), result);
    for (std::size_t channel = 0; channel < tallies.size(); ++channel) {
      add_to_slot(result.channels[channel].histogram, plane, slot, tallies[channel]);
    }
  }
}

}  // namespace

void require_of_file(bool holds, const char* fault) {
  if (!holds) throw Error(fault);
}

Number number_in(const Json& json) {
  if (json.is_number_unsigned()) return static_cast<Number>(json.get<std::uint64_t>());
  if (json.is_number_integer()) return static_cast<Number>(json.get<std::int64_t>());
  return json.is_string() ? number_named(json) : json.get<double>();
}

const Json& list_in(const Json& json) {
  require_of_file(json.is_array(), "it is damaged: something else stands in place of a list");
  return json;
}

bool is_count(Number number) {
  return core::is_whole(number) && number >= 0 && number < 0x1p64L;
}

std::uint64_t as_count(Number number) {
  require_of_file(is_count(number), "it has a count that is not a whole number from 0 up");
  return static_cast<std::uint64_t>(number);
}

std::vector<Number> numbers_in(const Json& text) {
  std::vector<Number> numbers;
  std::istringstream words(text.get<std::string>());
  for (std::string word; words >> word;) numbers.push_back(number_named(word));
  return numbers;
}

void read_storage(const Json& saved, const Json& own, Result& result) {
  const Json& storage = saved.at("storage");
  const Weights weights = result.layout().weights;
  for (std::size_t plane = 0; plane < (weights == Weights::reals ? 2U : 1U); ++plane) {
    // Plain doubles keep no squares, which are therefore NaN wherever there is a sum.
    const bool is_unknown = plane > 0 && storage.at("type") == "double";
    PlaneReader reader(saved.at("axes"), result, plane, is_unknown);
    const std::string key(plane_keys[is_unknown ? 0 : plane]);
    if (storage.contains("index")) {
      reader.read_sparse(storage.at("index"), storage.at(key));
    } else if (storage.contains("values") || storage.contains("variances")) {
      reader.read_dense(storage.at(key));
    }
    read_tallies(own, plane, result);
  }
  const std::vector<Number> ignored = tallies_in(own, "ignored", result);
  for (std::size_t index = 0; index < ignored.size(); ++index) {
    result.channels[index].ignored = as_count(ignored[index]);
    if (weights == Weights::none) (void)result.channels[index].histogram.samples();  // must fit
  }
}

}  // namespace cohist::report
