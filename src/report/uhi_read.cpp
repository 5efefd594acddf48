#include <fmt/format.h>

#include <cmath>
#include <nlohmann/json.hpp>
#include <sstream>
#include <utility>

#include "src/core/number_text.hpp"
#include "src/core/sample_values.hpp"
#include "src/io/file_error.hpp"
#include "src/io/input_file.hpp"
#include "src/io/text.hpp"
#include "src/report/uhi.hpp"

namespace cohist::report {
namespace {

using Json = nlohmann::json;

void require(bool holds, const char* fault) {
  if (!holds) throw Error(fault);
}

Number number_in(const Json& json) {
  if (json.is_number_unsigned()) return static_cast<Number>(json.get<std::uint64_t>());
  if (json.is_number_integer()) return static_cast<Number>(json.get<std::int64_t>());
  return json.get<double>();
}

std::uint64_t as_count(Number number) {
  require(core::is_whole(number) && number >= 0 && number < 0x1p64L,
          "it has a count that is not a whole number from 0 up; only plain counts can be read");
  return static_cast<std::uint64_t>(number);
}

std::vector<Number> numbers_in(const Json& text) {
  std::vector<Number> numbers;
  std::istringstream words(text.get<std::string>());
  for (std::string word; words >> word;) {
    const std::optional<Number> number = core::from_text(word);
    require(number.has_value(), "it is damaged: there is a word among its numbers");
    numbers.push_back(*number);
  }
  return numbers;
}

Axis own_axis(const Json& own) {
  std::vector<Number> edges = numbers_in(own.at("edges"));
  const std::string rule = own.at("rule");
  if (rule == "listed") return Axis::variable(std::move(edges));
  const std::uint64_t bins = as_count(number_in(own.at("bins")));
  require(edges.size() == 2, "it is damaged: its range needs two ends");
  if (rule == "integer") return Axis::integer(bins, edges[0], edges[1]);
  require(rule == "regular" || rule == "regular_integers",
          "it is damaged: its rule for the edges is unknown");
  return Axis::regular(bins, edges[0], edges[1],
                       rule == "regular" ? SampleType::f64 : SampleType::i64);
}

Axis common_axis(const Json& axis) {
  if (axis.at("type") == "regular") {
    return Axis::regular(as_count(number_in(axis.at("bins"))), number_in(axis.at("lower")),
                         number_in(axis.at("upper")));
  }
  require(axis.at("type") == "variable", "its last axis is neither regular nor variable");
  std::vector<Number> edges;
  for (const Json& edge : axis.at("edges")) edges.push_back(number_in(edge));
  return Axis::variable(std::move(edges));
}

/// A channel's counts, with any flow bins, from dense, sparse or empty storage.
std::vector<std::uint64_t> row_of(const Json& storage, std::optional<std::size_t> channel,
                                  std::size_t length) {
  if (storage.contains("values") && !storage.contains("index")) {
    const Json& values = channel ? storage.at("values").at(*channel) : storage.at("values");
    require(values.is_array() && values.size() == length,
            "it is damaged: its counts do not match its bins");
    std::vector<std::uint64_t> row;
    row.reserve(length);
    for (const Json& value : values) row.push_back(as_count(number_in(value)));
    return row;
  }
  std::vector<std::uint64_t> row(length);
  for (std::size_t entry = 0; storage.contains("values") && entry < storage.at("values").size();
       ++entry) {
    const Json& index = storage.at("index");
    if (channel && index.at(0).at(entry) != *channel) continue;
    const std::uint64_t bin = as_count(number_in(index.at(channel ? 1 : 0).at(entry)));
    require(bin < length, "it is damaged: its counts do not match its bins");
    row[bin] = as_count(number_in(storage.at("values").at(entry)));
  }
  return row;
}

std::vector<std::string> channels_in(const Json& axes, const Json& own) {
  if (axes.size() == 1) return {own.value("channel", "")};
  require(axes.size() == 2 && axes.at(0).at("type") == "category_str" &&
              !axes.at(0).at("categories").empty(),
          "it must have one axis, or an axis of named channels and one more");
  return axes.at(0).at("categories");
}

Result result_of(const Json& saved) {
  require(saved.at("uhi_schema") == 1, "its UHI schema is later than 1");
  const Json own = saved.value(Json::json_pointer("/writer_info/cohist"), Json::object());
  require(own.value("format", saved_format) <= saved_format,
          "a later cohist wrote it; use that one");
  const Json& axes = saved.at("axes");
  const Json& storage = saved.at("storage");
  require(storage.at("type") == "int" || storage.at("type") == "double",
          "it holds weights or means; only plain counts can be read");
  const std::vector<std::string> names = channels_in(axes, own);
  const Json& last = axes.back();
  const Axis axis = own.contains("rule") ? own_axis(own) : common_axis(last);
  require(axis.bins() <= max_bins / names.size(), "it has over 2^27 bins in all");
  const auto tallies = [&](const char* name) {
    const std::vector<Number> numbers =
        own.contains(name) ? numbers_in(own.at(name)) : std::vector<Number>(names.size());
    require(numbers.size() == names.size(), "it is damaged: its tallies do not match its channels");
    return numbers;
  };
  const std::vector<Number> nan = tallies("nan");
  const std::vector<Number> ignored = tallies("ignored");
  const std::size_t under = last.at("underflow").get<bool>() ? 1 : 0;
  const std::size_t over = last.at("overflow").get<bool>() ? 1 : 0;
  const std::size_t length = under + axis.bins() + over;
  if (axes.size() == 2 && axes.at(0).at("flow").get<bool>()) {
    require(row_of(storage, names.size(), length) == std::vector<std::uint64_t>(length),
            "it has counts outside its named channels");
  }

  const std::string label = last.value(Json::json_pointer("/metadata/label"), "");
  Result result{{}, label.empty() ? "value" : io::valid_text(label), own.value("integers", false)};
  for (std::size_t index = 0; index < names.size(); ++index) {
    const std::vector<std::uint64_t> row =
        row_of(storage, axes.size() == 2 ? std::optional(index) : std::nullopt, length);
    Histogram histogram(axis);
    const Row<std::uint64_t> own_row = histogram.writable_row<std::uint64_t>();
    std::ranges::copy(std::span(row).subspan(under, axis.bins()), own_row.bins.begin());
    own_row.underflow = under * row.front();
    own_row.overflow = over * row.back();
    own_row.nan = as_count(nan[index]);
    (void)histogram.samples();
    result.channels.push_back(
        {io::valid_text(names[index]), std::move(histogram), as_count(ignored[index])});
  }
  return result;
}

}  // namespace

Result read_uhi(const std::string& path) {
  const std::string name = io::name_of_input(path);
  try {
    io::InputFile file(path);
    const std::string_view head = file.peek(256);
    require(head.find('{') != std::string_view::npos,
            "it is not a saved histogram; make one with cohist count FILE -o NAME.json");
    std::string text;
    for (std::string part; !(part = file.read(1 << 20)).empty();) text += part;
    const Json json =
        Json::parse(std::exchange(text, {}), [](int depth, Json::parse_event_t, Json&) {
          require(depth < 32, "it is nested too deeply to be a histogram");
          return true;
        });
    // UHI also allows histograms by name.
    const Json& saved = json.is_object() && json.size() == 1 ? json.front() : json;
    require(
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
