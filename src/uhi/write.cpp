#include <algorithm>
#include <cmath>
#include <limits>

#include "cohist/machine.hpp"
#include "src/core/lists.hpp"
#include "src/core/number_text.hpp"
#include "src/core/sample_values.hpp"
#include "src/core/slots.hpp"
#include "src/uhi/fields.hpp"
#include "src/uhi/uhi.hpp"

namespace cohist::uhi {
namespace {

/// The nearest that JSON and a double hold.
double plain(Number edge) {
  constexpr Number most = std::numeric_limits<double>::max();
  return static_cast<double>(std::clamp(edge, -most, most));
}

bool rises_as_doubles(const Axis& axis) {
  for (std::size_t index = 0; index < axis.bins(); ++index) {
    if (plain(axis.edge(index)) >= plain(axis.edge(index + 1))) return false;
  }
  return true;
}

/// Whether a reader that works the edges out from the ends gets them, but for its own rounding.
bool is_regular(const Axis& axis) {
  const Number lo = axis.edge(0);
  const Number hi = axis.edge(axis.bins());
  if (!std::isfinite(static_cast<double>(hi - lo)) || lo == hi) return false;
  const Number step = (hi - lo) / static_cast<Number>(axis.bins());
  const Number rounding = std::min(std::max(std::abs(lo), std::abs(hi)) * 0x1p-50L, step / 100);
  for (std::size_t index = 1; index < axis.bins(); ++index) {
    if (std::abs(axis.edge(index) - lo - step * static_cast<Number>(index)) > rounding)
      return false;
  }
  return true;
}

std::string text_of(bool flag) {
  return flag ? "true" : "false";
}

std::string text_of(Number number) {
  return std::isnan(number) ? "nan" : core::exact_text(number);
}

class Writer {
 public:
  Writer(const Output& output, std::span<const Histogram* const> parts,
         std::span<const std::uint64_t> batch, const Notes& notes)
      : output_(output), parts_(parts), batch_(batch), notes_(notes) {}

  void write() {
    put("{\"uhi_schema\": 1,\n \"writer_info\": {\"cohist\": {");
    write_own_fields();
    put("}},\n \"axes\": [\n");
    write_categories();
    for (std::size_t index = 0; index < layout_.axes.size(); ++index)
      write_axis(layout_.axes[index], notes_.axes.at(index), index > 0 ? ",\n  {" : "  {");
    const bool is_weighted = planes_ == 2 && !lacks_squares();
    // Without that mark, hist takes plain sums for counts.
    const bool knows_variances = is_weighted || layout_.weights == Weights::none;
    std::string metadata = knows_variances ? "" : ", \"_variance_known\": false";
    metadata += named("label", notes_.label) + named("name", notes_.name);
    put(metadata.empty() ? "]" : "],\n \"metadata\": {" + metadata.substr(2) + "}");
    put(",\n \"storage\": {\"type\": ");
    put(output_.quoted(is_weighted ? "weighted" : planes_ == 2 ? "double" : "int"));
    for (std::size_t plane = 0; output_.has_values && plane < (is_weighted ? 2U : 1U); ++plane)
      write_plane(plane);
    put("}}\n");
  }

 private:
  void put(std::string_view text) const { output_.write(text); }

  void put_field(const std::string& name, std::string_view json) const {
    put(", \"" + name + "\": ");
    put(json);
  }

  template <class TextOf>
  void put_words(const std::string& name, std::size_t count, const TextOf& word_of) const {
    put(",\n  \"" + name + "\": \"");
    core::write_list(output_, count, " ", word_of);
    put("\"");
  }

  [[nodiscard]] std::string named(const std::string& key, const std::string& text) const {
    return text.empty() ? "" : ", \"" + key + "\": " + output_.quoted(text);
  }

  [[nodiscard]] Number value_at(std::size_t plane, std::size_t row, std::size_t slot) const {
    const core::Slots slots(*parts_[row / first_.rows]);
    const std::size_t word = plane * slots.count() + row % first_.rows * slots.row_slots + slot;
    return core::value_of(planes_ == 2 ? SampleType::f64 : slots.integer_type(),
                          slots.as<const std::uint64_t>()[word]);
  }

  /// As after reading plain doubles, whose squares are NaN wherever there is a sum.
  [[nodiscard]] bool lacks_squares() const {
    bool has_sums = false;
    for (std::size_t row = 0; row < rows_; ++row) {
      for (std::size_t slot = 0; slot < bins_ + 2; ++slot) {
        const Number sum = value_at(0, row, slot);
        const Number squares = value_at(1, row, slot);
        if (sum == 0 ? squares != 0 : !std::isnan(squares)) return false;
        has_sums = has_sums || (sum != 0 && std::isfinite(sum));
      }
    }
    return has_sums;
  }

  void write_own_fields() const {
    put("\"version\": " + output_.quoted(version()));
    put_field("format", std::to_string(format));
    put_field("integers", text_of(notes_.integers));
    const bool is_named = batch_.empty() && !notes_.channels.empty();
    put_field("channel", output_.quoted(is_named ? notes_.channels.front() : ""));
    put_field("weights", output_.quoted(weights_names[static_cast<std::size_t>(layout_.weights)]));
    for (std::size_t index = 0; const std::string& column : notes_.key_columns)
      put_field("key_column" + axis_suffix(index++), output_.quoted(column));
    put(named("weights_unit", notes_.unit));
    for (std::size_t index = 0; const Axis& axis : layout_.axes) {
      const std::string suffix = axis_suffix(index);
      const Rule rule = rule_of(axis);
      put(",\n  \"includes_upper_edge" + suffix + "\": " + text_of(axis.includes_upper_edge()));
      put_field("bins" + suffix, std::to_string(axis.bins()));
      put_field("rule" + suffix, output_.quoted(rule.name));
      put(named("unit" + suffix, notes_.axes.at(index).unit));
      if (!notes_.axes.at(index++).can_be_filled) put_field("can_be_filled" + suffix, "false");
      put_words("edges" + suffix, rule.edges.size(),
                [&](std::size_t edge) { return text_of(rule.edges[edge]); });
    }
    for (std::size_t plane = 0; plane < planes_; ++plane) {
      for (auto [name, slot] : tallies(bins_)) {
        if (has_flow_ && name != "nan") continue;
        put_words(name.append(plane_suffixes[plane]), rows_,
                  [&, at = slot](std::size_t row) { return text_of(value_at(plane, row, at)); });
      }
    }
    if (notes_.ignored.empty()) return;
    put_words("ignored", rows_,
              [this](std::size_t row) { return std::to_string(notes_.ignored.at(row)); });
  }

  void write_categories() const {
    const bool has_names = !notes_.channels.empty();
    for (const std::uint64_t size : batch_) {
      put(std::string(R"(  {"type": "category_)") + (has_names ? "str" : "int") +
          R"(", "categories": [)");
      core::write_list(output_, size, ", ", [&](std::size_t index) {
        return has_names ? output_.quoted(notes_.channels.at(index)) : std::to_string(index);
      });
      put("], \"flow\": false");
      put(has_names ? ", \"metadata\": {\"name\": \"channel\"}},\n" : "},\n");
    }
  }

  void write_axis(const Axis& axis, const AxisNotes& notes, std::string_view opening) const {
    const std::size_t bins = axis.bins();
    put(opening);
    if (is_regular(axis) || !rises_as_doubles(axis)) {
      const double lower = plain(axis.edge(0));
      const double upper = std::max(plain(axis.edge(bins)), plain(std::nextafter(lower, HUGE_VAL)));
      put(R"("type": "regular")");
      put_field("lower", core::double_text(lower));
      put_field("upper", core::double_text(upper));
      put_field("bins", std::to_string(bins));
    } else {
      put(R"("type": "variable", "edges": [)");
      core::write_list(output_, bins + 1, ", ", [&](std::size_t index) {
        return core::double_text(plain(axis.edge(index)));
      });
      put("]");
    }
    put_field("underflow", text_of(has_flow_));
    put_field("overflow", text_of(has_flow_));
    put_field("circular", "false");
    put_field("metadata",
              "{\"label\": " + output_.quoted(notes.label.empty() ? "value" : notes.label) +
                  named("name", notes.name) + "}}");
  }

  void write_plane(std::size_t plane) const {
    const std::size_t flow_bins = has_flow_ ? 2 : 0;
    std::vector<std::uint64_t> shape(batch_.begin(), batch_.end());
    for (const Axis& axis : layout_.axes) shape.push_back(axis.bins() + flow_bins);
    put(",\n  " + output_.quoted(plane_keys[plane]) + ": ");
    if (rows_ == 0) return put("[]");
    core::write_nested(output_, shape, [&, length = bins_ + flow_bins](std::size_t index) {
      const Number value = value_at(plane, index / length, index % length + (has_flow_ ? 0 : 1));
      // JSON has no number for NaN or infinity.
      if (!std::isfinite(value)) return output_.quoted(text_of(value));
      return planes_ == 2 ? core::double_text(static_cast<double>(value)) : text_of(value);
    });
  }

  const Output& output_;
  std::span<const Histogram* const> parts_;
  std::span<const std::uint64_t> batch_;
  const Notes& notes_;
  const Layout& layout_ = parts_.front()->layout();
  core::Slots first_{*parts_.front()};
  std::size_t rows_ = first_.rows * parts_.size();
  std::size_t bins_ = first_.row_slots - core::slots_beside_bins;
  std::size_t planes_ = first_.has_squares ? 2 : 1;
  bool has_flow_ = layout_.axes.size() == 1;
};

}  // namespace

Rule rule_of(const Axis& axis) {
  const Number lo = axis.edge(0);
  const Number hi = axis.edge(axis.bins());
  if (axis.kind() == Axis::Kind::integer) return {"integer", {lo, hi}};
  if (lo < hi && std::isfinite(lo) && std::isfinite(hi)) {
    if (axis == Axis::regular(axis.bins(), lo, hi)) return {"regular", {lo, hi}};
    if (axis == Axis::regular(axis.bins(), lo, hi, SampleType::i64))
      return {"regular_integers", {lo, hi}};
  }
  Rule rule{"listed", std::vector<Number>(axis.bins() + 1)};
  for (std::size_t index = 0; index <= axis.bins(); ++index) rule.edges[index] = axis.edge(index);
  return rule;
}

void write(const Output& output, std::span<const Histogram* const> parts,
           std::span<const std::uint64_t> batch, const Notes& notes) {
  Writer(output, parts, batch, notes).write();
}

}  // namespace cohist::uhi
