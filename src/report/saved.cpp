#include "src/report/saved.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <utility>

#include "src/core/slots.hpp"
#include "src/io/file_error.hpp"
#include "src/io/input_file.hpp"
#include "src/io/text.hpp"

namespace cohist::report {
namespace {

using uhi::require_of_file;
using Parsed = nlohmann::json;

// Each takes some 200 bytes beside its bins.
constexpr std::size_t most_channels = std::size_t{1} << 22;

constexpr std::array<std::pair<std::string_view, std::string_view>, 3> bare_words{
    {{"Infinity", R"("inf")"}, {"-Infinity", R"("-inf")"}, {"NaN", R"("nan")"}}};

const Parsed& parsed_at(const void* item) {
  return *static_cast<const Parsed*>(item);
}

uhi::Json::Value value_of(const void* item) {
  const Parsed& json = parsed_at(item);
  if (json.is_number_unsigned()) return static_cast<Number>(json.get<std::uint64_t>());
  if (json.is_number_integer()) return static_cast<Number>(json.get<std::int64_t>());
  if (json.is_number()) return Number{json.get<double>()};
  if (json.is_boolean()) return json.get<bool>();
  if (json.is_string()) return json.get<std::string>();
  if (json.is_array()) return uhi::Json::List{json.size()};
  if (json.is_object()) return uhi::Json::Object{json.size()};
  return {};
}

constexpr uhi::Json::Library nlohmann_json{
    value_of,
    [](const void* list, std::size_t index) -> const void* { return &parsed_at(list)[index]; },
    [](const void* object, const std::string& key) -> const void* {
      return parsed_at(object).contains(key) ? &parsed_at(object)[key] : nullptr;
    },
    [](const void* object) -> const void* { return &parsed_at(object).front(); }};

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

/// Its index in each dimension.
std::string name_of_row(std::size_t row, const std::vector<std::uint64_t>& batch) {
  std::string name;
  for (std::size_t at = batch.size(); at-- > 0; row /= batch[at])
    name.insert(0, fmt::format("{}{}", at > 0 ? " " : "", row % batch[at]));
  return name;
}

Histogram row_of(const Histogram& all, std::size_t row) {
  Histogram own({all.layout().axes, all.layout().weights});
  const core::Slots from(all);
  const std::span to = core::Slots::for_writing(own).as<std::uint64_t>();
  for (std::size_t plane = 0; plane * from.row_slots < to.size(); ++plane) {
    std::copy_n(&from.as<std::uint64_t>()[(plane * from.rows + row) * from.row_slots],
                from.row_slots, &to[plane * from.row_slots]);
  }
  return own;
}

Result result_of(const uhi::Saved& saved) {
  const auto& [histogram, notes] = saved;
  require_of_file(histogram.rows() > 0 && histogram.rows() <= most_channels,
                  "it must have from 1 to 4,194,304 channels or rows");
  Result result{.channels = {}, .labels = {}, .integers = notes.integers, .notes = notes};
  if (notes.channels.empty()) result.batch = histogram.layout().batch;
  for (const uhi::AxisNotes& axis : notes.axes)
    result.labels.push_back(axis.label.empty() ? "value" : io::valid_text(axis.label));
  for (std::size_t row = 0; row < histogram.rows(); ++row) {
    result.channels.push_back({notes.channels.empty() ? name_of_row(row, result.batch)
                                                      : io::valid_text(notes.channels[row]),
                               row_of(histogram, row),
                               notes.ignored.empty() ? 0 : notes.ignored[row]});
  }
  return result;
}

uhi::Saved parse(const std::string& path) {
  io::InputFile file(path);
  require_of_file(file.peek(256).find('{') != std::string_view::npos,
                  "it is not a saved histogram; make one with cohist count FILE -o NAME.json");
  std::string text;
  for (std::string part; !(part = file.read(1 << 20)).empty();) text += part;
  const Parsed json = Parsed::parse(with_words_quoted(std::exchange(text, {})));
  return uhi::read({nlohmann_json, &json});
}

}  // namespace

void write_uhi(io::Output& output, const Result& result) {
  uhi::Notes notes = result.notes;
  notes.integers = result.integers;
  notes.channels.clear();
  notes.ignored.clear();
  notes.axes.resize(result.labels.size());
  for (std::size_t index = 0; index < notes.axes.size(); ++index)
    notes.axes[index].label = result.labels[index];
  std::vector<const Histogram*> parts;
  for (const Channel& channel : result.channels) {
    parts.push_back(&channel.histogram);
    notes.ignored.push_back(channel.ignored);
    if (result.batch.empty()) notes.channels.push_back(channel.name);
  }
  uhi::write({[&](std::string_view text) { output.write(text); }, io::json_text}, parts,
             result.channel_shape(), notes);
}

Result read_uhi(const std::string& path) {
  const std::string name = io::name_of_input(path);
  try {
    return result_of(parse(path));
  } catch (const Parsed::exception& error) {
    throw io::FileError(name,
                        fmt::format("it is damaged or truncated ({}); save it again",
                                    io::valid_text(std::string_view(error.what()).substr(0, 200))));
  } catch (const Error& error) {
    throw io::FileError(name, error.what());
  }
}

}  // namespace cohist::report
