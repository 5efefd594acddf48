#include <algorithm>
#include <utility>

#include "src/core/number_text.hpp"
#include "src/uhi/fields.hpp"
#include "src/uhi/storage.hpp"

namespace cohist::uhi {
namespace {

// NumPy's own limit.
constexpr std::size_t most_dimensions = 64;

std::string text_in(const std::optional<Json>& field) {
  return field ? field->text() : "";
}

bool flag_in(const std::optional<Json>& field, bool usual) {
  return field ? field->flag() : usual;
}

bool is_histogram(Json json) {
  return std::holds_alternative<Json::Object>(json.value()) && json.find({"uhi_schema"});
}

Axis axis_in(Json document, Json axis, const std::string& suffix) {
  if (const std::optional<Json> rule = own_field(document, "rule" + suffix)) {
    const Json own = document.at("writer_info").at("cohist");
    return axis_of({rule->text(), own.at("edges" + suffix).numbers()},
                   own.at("bins" + suffix).count());
  }
  if (axis.at("type").text() == "regular") {
    const std::uint64_t bins = axis.at("bins").count();
    const Number lower = axis.at("lower").number();
    const Number upper = axis.at("upper").number();
    const bool is_integer =
        text_in(axis.find({"writer_info", "boost-histogram", "orig_type"})) == "Integer";
    return is_integer ? Axis::integer(bins, lower, upper) : Axis::regular(bins, lower, upper);
  }
  const Json listed = axis.at("edges");
  std::vector<Number> edges(listed.size());
  for (std::size_t index = 0; index < edges.size(); ++index) edges[index] = listed[index].number();
  return Axis::variable(std::move(edges));
}

AxisNotes notes_of(Json document, Json axis, const std::string& suffix) {
  const bool is_foreign = flag_in(axis.find({"circular"}), false) ||
                          flag_in(axis.find({"writer_info", "boost-histogram", "growth"}), false);
  return {text_in(axis.find({"metadata", "label"})), text_in(axis.find({"metadata", "name"})),
          flag_in(own_field(document, "can_be_filled" + suffix), !is_foreign),
          text_in(own_field(document, "unit" + suffix))};
}

// NOLINTNEXTLINE(misc-no-recursion): once for each dimension
bool are_counts(Json values, std::size_t depth = 0) {
  if (!values.is_list() || depth > most_dimensions) return is_count(values.number());
  for (std::size_t index = 0; index < values.size(); ++index) {
    if (!are_counts(values[index], depth + 1)) return false;
  }
  return true;
}

Weights weights_in(Json document) {
  const Json storage = document.at("storage");
  const std::string type = storage.at("type").text();
  if (type == "weighted") return Weights::reals;
  require_of_file(type == "int" || type == "double",
                  "it holds means; only counts and weights can be read");
  const bool are_weights = !flag_in(document.find({"metadata", "_variance_known"}), true);
  const std::optional<Json> values = storage.find({"values"});
  if (type == "double" && (are_weights || (values && !are_counts(*values)))) return Weights::reals;
  const std::optional<Json> named = own_field(document, "weights");
  if (!named) return are_weights ? Weights::signed_integers : Weights::none;
  const auto* const found = std::ranges::find(weights_names, named->text());
  require_of_file(found < &weights_names.back(), "it is damaged: its kind of weights is unknown");
  return static_cast<Weights>(found - weights_names.begin());
}

/// None if they are just the indices.
std::vector<std::string> names_in(Json categories) {
  std::vector<std::string> names;
  bool count_from_zero = true;
  for (std::size_t index = 0; index < categories.size(); ++index) {
    const Json category = categories[index];
    const bool is_text = std::holds_alternative<std::string>(category.value());
    names.push_back(is_text ? category.text() : core::exact_text(category.number()));
    count_from_zero = count_from_zero && !is_text && names.back() == std::to_string(index);
  }
  if (count_from_zero) names.clear();
  return names;
}

}  // namespace

Axis axis_of(Rule rule, std::uint64_t bins) {
  if (rule.name == "listed") return Axis::sorted(std::move(rule.edges));
  require_of_file(rule.edges.size() == 2, "it is damaged: its range needs two ends");
  if (rule.name == "integer") return Axis::integer(bins, rule.edges[0], rule.edges[1]);
  require_of_file(rule.name == "regular" || rule.name == "regular_integers",
                  "it is damaged: its rule for the edges is unknown");
  return Axis::regular(bins, rule.edges[0], rule.edges[1],
                       rule.name == "regular" ? SampleType::f64 : SampleType::i64);
}

Saved read(Json document) {
  // UHI also allows histograms by name.
  if (!is_histogram(document)) document = document.only_member().value_or(document);
  require_of_file(is_histogram(document), "it is not one histogram in the UHI format");
  require_of_file(document.at("uhi_schema").number() == 1, "its UHI schema is later than 1");
  const std::optional<Json> own_format = own_field(document, "format");
  require_of_file(!own_format || own_format->number() <= format,
                  "a later cohist wrote it; use that one");

  Notes notes{.integers = flag_in(own_field(document, "integers"), false),
              .label = text_in(document.find({"metadata", "label"})),
              .name = text_in(document.find({"metadata", "name"})),
              .unit = text_in(own_field(document, "weights_unit"))};
  while (const auto key = own_field(document, "key_column" + axis_suffix(notes.key_columns.size())))
    notes.key_columns.push_back(key->text());
  Layout layout{{}, weights_in(document)};
  const Json axes = document.at("axes");
  require_of_file(axes.size() < most_dimensions, "it has too many axes");
  for (std::size_t index = 0; index < axes.size(); ++index) {
    const Json axis = axes[index];
    const std::string type = axis.at("type").text();
    if (layout.axes.empty() && type.starts_with("category")) {
      const bool had_names = !notes.channels.empty();
      notes.channels = names_in(axis.at("categories"));
      layout.batch.push_back(axis.at("categories").size());
      require_of_file(index == 0 || (!had_names && notes.channels.empty()),
                      "it has several axes of categories, and those must count from 0");
      continue;
    }
    require_of_file(type == "regular" || type == "variable",
                    "after any categories, its axes must be regular or variable");
    const std::string suffix = axis_suffix(layout.axes.size());
    layout.axes.push_back(axis_in(document, axis, suffix));
    notes.axes.push_back(notes_of(document, axis, suffix));
  }
  if (const std::string name = text_in(own_field(document, "channel"));
      layout.batch.empty() && (!name.empty() || !notes.key_columns.empty()))
    notes.channels = {name};
  Saved saved{Histogram(std::move(layout)), std::move(notes)};
  read_storage(document, saved);
  return saved;
}

}  // namespace cohist::uhi
