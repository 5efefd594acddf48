#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <ranges>
#include <utility>

#include "src/io/file_error.hpp"
#include "src/io/input_file.hpp"
#include "src/io/text.hpp"
#include "src/report/uhi.hpp"
#include "src/report/uhi_storage.hpp"
#include "src/report/values.hpp"

namespace cohist::report {
namespace {

using Json = nlohmann::json;

// Each takes some 200 bytes beside its bins.
constexpr std::size_t most_channels = std::size_t{1} << 22;

constexpr std::array<std::pair<std::string_view, std::string_view>, 3> bare_words{
    {{"Infinity", R"("inf")"}, {"-Infinity", R"("-inf")"}, {"NaN", R"("nan")"}}};

Axis own_axis(const Json& own, const std::string& suffix) {
  std::vector<Number> edges = numbers_in(own.at("edges" + suffix));
  const std::string rule = own.at("rule" + suffix);
  const std::uint64_t bins = as_count(number_in(own.at("bins" + suffix)));
  if (rule == "listed") return Axis::sorted(std::move(edges));
  require_of_file(edges.size() == 2, "it is damaged: its range needs two ends");
  if (rule == "integer") return Axis::integer(bins, edges[0], edges[1]);
  require_of_file(rule == "regular" || rule == "regular_integers",
                  "it is damaged: its rule for the edges is unknown");
  return Axis::regular(bins, edges[0], edges[1],
                       rule == "regular" ? SampleType::f64 : SampleType::i64);
}

Axis common_axis(const Json& axis) {
  if (axis.at("type") == "regular") {
    return Axis::regular(as_count(number_in(axis.at("bins"))), number_in(axis.at("lower")),
                         number_in(axis.at("upper")));
  }
  std::vector<Number> edges;
  for (const Json& edge : list_in(axis.at("edges"))) edges.push_back(number_in(edge));
  return Axis::variable(std::move(edges));
}

bool are_counts(const Json& values) {
  if (values.is_array()) return std::ranges::all_of(values, are_counts);
  return is_count(number_in(values));
}

Weights weights_in(const Json& storage, const Json& own) {
  if (storage.at("type") == "weighted") return Weights::reals;
  require_of_file(storage.at("type") == "int" || storage.at("type") == "double",
                  "it holds means; only counts and weights can be read");
  if (storage.at("type") == "double" && !are_counts(storage.value("values", Json::array())))
    return Weights::reals;
  const auto* const found = std::ranges::find(saved_weights, own.value("weights", "none"));
  require_of_file(found < &saved_weights.back(), "it is damaged: its kind of weights is unknown");
  return static_cast<Weights>(found - saved_weights.begin());
}

bool counts_from_zero(const Json& categories) {
  return std::ranges::equal(
      categories, std::views::iota(std::size_t{0}, categories.size()),
      [](const Json& category, std::size_t index) { return category == index; });
}

/// Those of a batch's rows are their indices. Sets the result's batch.
std::vector<std::string> channel_names(const std::vector<const Json*>& categories, const Json& own,
                                       Result& result) {
  if (categories.empty()) return {own.value("channel", "")};
  std::vector<std::string> names{""};
  for (const Json* const listed : categories) {
    require_of_file(!listed->empty() && listed->size() <= most_channels / names.size(),
                    "it must have from 1 to 4,194,304 channels or rows");
    if (counts_from_zero(*listed)) result.batch.push_back(listed->size());
    std::vector<std::string> longer;
    for (const std::string& name : names) {
      for (const Json& category : *listed) {
        longer.push_back(
            fmt::format("{}{}{}", name, name.empty() ? "" : " ",
                        category.is_string() ? category.get<std::string>() : category.dump()));
      }
    }
    names = std::move(longer);
  }
  require_of_file(categories.size() == 1 || categories.size() == result.batch.size(),
                  "it has several axes of categories, and those must count from 0");
  return names;
}

/// Python's json module writes Infinity and NaN bare, which is not JSON.
std::string with_words_quoted(std::string_view text) {
  std::string json;
  json.reserve(text.size());
  for (bool in_string = false; !text.empty();) {
    std::size_t length =
        in_string && text.front() == '\\' ? std::min<std::size_t>(text.size(), 2) : 1;
    std::string_view part = text.substr(0, length);
    in_string = in_string != (part == "\"");
    for (const auto& [bare, quoted] : bare_words) {
      if (in_string || !text.starts_with(bare)) continue;
      length = bare.size();
      part = quoted;
    }
    json += part;
    text.remove_prefix(length);
  }
  return json;
}

/// Copies and comparisons recurse. The parser's own hook for this takes quadratic time.
void check_depth(const Json& json, int depth) {
  require_of_file(depth < 32, "it is nested too deeply to be a histogram");
  if (!json.is_structured()) return;
  for (const Json& inner : json) check_depth(inner, depth + 1);
}

Result result_of(const Json& saved) {
  require_of_file(number_in(saved.at("uhi_schema")) == 1, "its UHI schema is later than 1");
  const Json own = saved.value("writer_info", Json::object()).value("cohist", Json::object());
  require_of_file(number_in(own.value("format", Json(saved_format))) <= saved_format,
                  "a later cohist wrote it; use that one");
  Result result{{}, {}, own.value("integers", false)};
  Layout layout{{}, weights_in(saved.at("storage"), own)};
  std::vector<const Json*> categories;
  for (const Json& axis : list_in(saved.at("axes"))) {
    const std::string type = axis.at("type");
    if (layout.axes.empty() && type.starts_with("category")) {
      categories.push_back(&list_in(axis.at("categories")));
      continue;
    }
    require_of_file(type == "regular" || type == "variable",
                    "after any categories, its axes must be regular or variable");
    const std::string suffix = axis_suffix(layout.axes.size());
    layout.axes.push_back(own.contains("rule" + suffix) ? own_axis(own, suffix)
                                                        : common_axis(axis));
    const std::string label = axis.value("metadata", Json::object()).value("label", "");
    result.labels.push_back(label.empty() ? "value" : io::valid_text(label));
  }
  const std::vector<std::string> names = channel_names(categories, own, result);
  const Histogram empty(layout);
  require_of_file(Values(empty).bins() <= max_bins / names.size(), "it has over 2^27 bins in all");
  for (const std::string& name : names) result.channels.push_back({io::valid_text(name), empty});
  read_storage(saved, own, result);
  return result;
}

}  // namespace

Result read_uhi(const std::string& path) {
  const std::string name = io::name_of_input(path);
  try {
    io::InputFile file(path);
    const std::string_view head = file.peek(256);
    require_of_file(head.find('{') != std::string_view::npos,
                    "it is not a saved histogram; make one with cohist count FILE -o NAME.json");
    std::string text;
    for (std::string part; !(part = file.read(1 << 20)).empty();) text += part;
    const Json json = Json::parse(with_words_quoted(std::exchange(text, {})));
    check_depth(json, 0);
    // UHI also allows histograms by name.
    const Json& saved = json.is_object() && json.size() == 1 ? json.front() : json;
    require_of_file(
        saved.contains("uhi_schema"),
        "it is not one histogram in the UHI format; make one with cohist count FILE -o NAME.json");
    return result_of(saved);
  } catch (const Json::exception& error) {
    throw io::FileError(name,
                        fmt::format("it is damaged or truncated ({}); save it again",
                                    io::valid_text(std::string_view(error.what()).substr(0, 200))));
  } catch (const Error& error) {
    throw io::FileError(name, error.what());
  }
}

}  // namespace cohist::report
