#include "src/report/result.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <map>
#include <ranges>

#include "cohist/error.hpp"
#include "src/core/number_text.hpp"
#include "src/core/read_whole.hpp"
#include "src/io/group_keys.hpp"
#include "src/io/text.hpp"

namespace cohist::report {
namespace {

void check_same(const Axis& axis, const Axis& other) {
  if (axis == other) return;
  if (axis.bins() != other.bins())
    throw Error(fmt::format("it has {} bins, not {}", other.bins(), axis.bins()));
  const auto range = [](const Axis& of) {
    return core::exact_text(of.edge(0)) + " to " + core::exact_text(of.edge(of.bins()));
  };
  if (range(axis) != range(other))
    throw Error(fmt::format("its range is {}, not {}", range(other), range(axis)));
  for (std::size_t index = 1; index < axis.bins(); ++index) {
    if (axis.edge(index) == other.edge(index)) continue;
    throw Error(fmt::format("its edge {} is {}, not {}", index, core::exact_text(other.edge(index)),
                            core::exact_text(axis.edge(index))));
  }
  throw Error(other.includes_upper_edge() ? "its last bin includes the upper edge"
                                          : "its last bin leaves out the upper edge");
}

void check_same(const Layout& layout, const Layout& other) {
  if (layout.axes.size() != other.axes.size()) {
    throw Error(fmt::format("it is {}-D, not {}-D", other.axes.size(), layout.axes.size()));
  }
  for (std::size_t index = 0; index < layout.axes.size(); ++index) {
    try {
      check_same(layout.axes[index], other.axes[index]);
    } catch (const Error& error) {
      if (layout.axes.size() == 1) throw;
      throw Error(fmt::format("on axis {} {}", index + 1, error.what()));
    }
  }
  constexpr std::array kinds{"counts", "integer weights", "unsigned weights",
                             "floating-point weights"};
  if (layout.weights == other.weights) return;
  throw Error(fmt::format("it holds {}, not {}{}", kinds[static_cast<std::size_t>(other.weights)],
                          kinds[static_cast<std::size_t>(layout.weights)],
                          std::min(layout.weights, other.weights) == Weights::none
                              ? ""
                              : "; --dtype f64 makes any table's weights floating-point"));
}

void take_unit(std::string& own, const std::string& other) {
  if (own.empty()) own = other;
  if (other.empty() || own == other) return;
  throw Error(fmt::format("its unit is {}, not {}", io::quoted_text(other), io::quoted_text(own)));
}

std::string channel_list(const Result& result) {
  if (!result.batch.empty()) return fmt::format("a batch of {}", fmt::join(result.batch, " x "));
  if (result.channels.size() == 1) return "one";
  std::vector<std::string> names(result.channels.size());
  std::ranges::transform(result.channels, names.begin(), &Channel::name);
  return fmt::format("{}", fmt::join(names, ", "));
}

/// Undoes name_of_group.
std::string key_of_name(std::string_view name, std::size_t columns) {
  std::string key;
  for (std::size_t left = columns; left > 0; --left) {
    const auto end_from = [&](std::size_t from) {
      return left > 1 ? name.find(", ", from) : std::string_view::npos;
    };
    const bool is_escaped =
        name.starts_with('"') && (columns > 1 || name.find('\\') != std::string_view::npos);
    std::size_t end = end_from(0);
    while (is_escaped && end < name.size() && !io::unescaped_text(name.substr(0, end)))
      end = end_from(end + 1);
    const std::string cell(name.substr(0, end));
    io::append_cell(key, is_escaped ? io::unescaped_text(cell).value_or(cell) : cell);
    name.remove_prefix(end < name.size() ? end + 2 : name.size());
  }
  return key;
}

void add(Channel& sum, const Channel& other) {
  sum.histogram += other.histogram;
  if (__builtin_add_overflow(sum.ignored, other.ignored, &sum.ignored))
    throw Error("the ignored samples would pass 2^64");
}

/// A column that was given by its number may be any.
void check_same_keys(std::span<const std::string> own, std::span<const std::string> other) {
  const auto may_be_same = [](std::string_view one, std::string_view another) {
    std::size_t number = 0;
    return io::same_in_any_case(one, another) || core::read_whole(one, number) ||
           core::read_whole(another, number);
  };
  if (std::ranges::equal(own, other, may_be_same)) return;
  throw Error(io::valid_text(fmt::format(
      "it is grouped by {}, not by {}; to match columns of different names, give --group-by their "
      "numbers",
      fmt::join(other, " and "), fmt::join(own, " and "))));
}

}  // namespace

std::vector<std::uint64_t> Result::channel_shape() const {
  if (!batch.empty() || channels.size() == 1) return batch;
  return {channels.size()};
}

std::vector<std::uint64_t> Result::bin_shape() const {
  std::vector<std::uint64_t> shape(layout().axes.size());
  std::ranges::transform(layout().axes, shape.begin(), &Axis::bins);
  return shape;
}

bool Result::has_one_layout() const {
  return std::ranges::all_of(
      channels, [&](const Channel& one) { return one.histogram.layout() == layout(); });
}

std::vector<std::optional<Measures>> Result::measures_from_bins() const {
  if (channels.size() > most_panels) return {measures_in(total().histogram, integers)};
  std::vector<std::optional<Measures>> all;
  all.reserve(channels.size());
  for (const Channel& channel : channels) all.push_back(measures_in(channel.histogram, integers));
  return all;
}

Result Result::summed() const {
  Result all{{total()}, labels, integers, {}, measures};
  all.channels.front().name = fmt::format("all {} {}", channels.size(),
                                          has_groups()    ? "groups"
                                          : batch.empty() ? "channels"
                                                          : "rows");
  return all;
}

Channel Result::total() const {
  Channel sum{"", Histogram(layout())};
  for (const Channel& channel : channels) add(sum, channel);
  return sum;
}

void Result::match_groups(Result& other) {
  const auto is_bare = [](const Result& own) {  // as a table without rows gives
    return !own.has_groups() && own.channels.size() == 1 &&
           own.channels.front().histogram == Histogram(own.layout());
  };
  if (!(has_groups() || is_bare(*this)) || !(other.has_groups() || is_bare(other))) return;
  const std::vector<std::string> columns = (has_groups() ? notes : other.notes).key_columns;
  if (columns.empty()) return;
  if (other.has_groups()) check_same_keys(columns, other.notes.key_columns);
  std::map<std::string, std::size_t> places;
  for (const Result* const own : {this, &other}) {
    for (const Channel& channel :
         own->has_groups() ? std::span(own->channels) : std::span<const Channel>())
      places[channel.name];
  }
  std::vector<std::string_view> names;
  std::vector<std::string> keys;
  for (const std::string& name : std::views::keys(places)) {
    names.emplace_back(name);
    keys.push_back(key_of_name(name, columns.size()));
  }
  const std::vector<std::uint32_t> order =
      io::order_of(std::vector<std::string_view>(keys.begin(), keys.end()));
  for (std::size_t place = 0; place < order.size(); ++place)
    places[std::string(names[order[place]])] = place;
  for (Result* const own : {this, &other}) {
    std::vector<Channel> all;
    all.reserve(order.size());
    for (const std::uint32_t key : order)
      all.push_back({std::string(names[key]), Histogram(own->layout())});
    for (const Channel& channel :
         own->has_groups() ? std::span<const Channel>(own->channels) : std::span<const Channel>())
      add(all[places[channel.name]], channel);
    own->channels = std::move(all);
    own->notes.key_columns = columns;
  }
}

Result& Result::operator+=(const Result& other) {
  check_same(layout(), other.layout());
  take_unit(notes.unit, other.notes.unit);
  for (std::size_t index = 0; index < std::min(notes.axes.size(), other.notes.axes.size()); ++index)
    take_unit(notes.axes[index].unit, other.notes.axes[index].unit);
  if (has_groups() != other.has_groups())
    throw Error("only one of them has groups; count both with the same --group-by");
  if (channels.size() != other.channels.size() || channel_list(*this) != channel_list(other)) {
    throw Error(
        fmt::format("its channels are {}, not {}", channel_list(other), channel_list(*this)));
  }
  for (std::size_t index = 0; index < channels.size(); ++index) {
    add(channels[index], other.channels[index]);
    if (channels[index].name != other.channels[index].name) channels[index].name.clear();
  }
  for (std::size_t index = 0; index < labels.size(); ++index) {
    if (labels[index] != other.labels[index]) labels[index] = "value";
  }
  integers = integers && other.integers;
  return *this;
}

std::string title_of_key(const std::string& key) {
  constexpr const char* empty = "(empty)";
  if (key.empty()) return empty;
  return key == empty || key.front() == ' ' || key.back() == ' ' ? '"' + key + '"' : key;
}

std::string name_of_group(const std::vector<std::string>& key) {
  std::vector<std::string> cells;
  for (const std::string& cell : key) {
    const bool is_plain =
        key.size() == 1 || (cell.find(", ") == std::string::npos && !cell.starts_with('"'));
    cells.push_back(io::escaped_text(cell, !is_plain));
  }
  return fmt::format("{}", fmt::join(cells, ", "));
}

std::uint64_t samples_in(const Result& result, const Report& run) {
  if (result.layout().weights != Weights::none)
    return run.samples(Processor::cpu) + run.samples(Processor::gpu);
  std::uint64_t samples = 0;
  for (const Channel& channel : result.channels) samples += channel.histogram.samples();
  return samples;
}

}  // namespace cohist::report
