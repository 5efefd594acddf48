#include "src/io/matcher.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>

#include "cohist/error.hpp"
#include "src/core/read_whole.hpp"
#include "src/io/text.hpp"

namespace cohist::io {
namespace {

/// Whether it is a name that the file gave, and not one such as "channel 2" that stands in for it.
bool is_given(std::string_view name, std::string_view stand_in) {
  std::size_t number = 0;
  return !name.empty() &&
         !(name.starts_with(stand_in) && core::read_whole(name.substr(stand_in.size()), number));
}

/// Case matters only where it tells two names apart.
std::optional<std::size_t> place_of_name(const std::vector<std::string>& names,
                                         const std::string& wanted) {
  auto found = std::ranges::find(names, wanted);
  if (found == names.end())
    found = std::ranges::find_if(names, [&](auto& name) { return same_in_any_case(name, wanted); });
  if (found == names.end()) return std::nullopt;
  return found - names.begin();
}

std::string list_of_channels(const std::vector<std::string>& names) {
  constexpr std::size_t most_listed = 20;
  std::vector<std::string> known;
  for (std::size_t index = 0; index < std::min(names.size(), most_listed); ++index) {
    known.push_back(is_given(names[index], "channel ")
                        ? fmt::format("{} {}", index + 1, names[index])
                        : std::to_string(index + 1));
  }
  if (names.size() > most_listed) known.push_back(fmt::format("and so on to {}", names.size()));
  return fmt::format("{}", fmt::join(known, ", "));
}

std::size_t find_channel(const std::vector<std::string>& names, const std::string& wanted) {
  if (std::size_t number = 0; core::read_whole(wanted, number) && number - 1 < names.size())
    return number - 1;
  if (const std::optional<std::size_t> place = place_of_name(names, wanted)) return *place;
  throw Error(fmt::format("it has no channel {}; --channel may be {}, or each", quoted_text(wanted),
                          list_of_channels(names)));
}

std::string types_of(const Contents& contents) {
  std::vector<std::string_view> names(contents.fields.size());
  std::ranges::transform(contents.fields, names.begin(),
                         [](const Field& field) { return name_of(field.type); });
  return fmt::format("{}", fmt::join(names, " and "));
}

Contents only_chosen(const Contents& all, const std::vector<std::size_t>& chosen) {
  if (chosen.size() == 1) return {all.data_type, {all.channels[chosen.front()]}, all.fields};
  Contents joint{all.data_type, {""}, {}};
  for (const std::size_t channel : chosen)
    joint.fields.push_back({all.channels[channel], all.data_type.type});
  return joint;
}

}  // namespace

Matcher::Matcher(const ReadOptions& options)
    : wanted_(options.channels),
      names_columns_(!options.columns.empty()),
      guesses_measure_(options.columns.empty() && !options.group_by.empty()) {
  if (std::ranges::count(wanted_, "each") == 0) return;
  if (wanted_.size() > 1) throw InvalidArgument("--channel each cannot go with another --channel");
  wanted_.clear();
}

ChannelChoice Matcher::match(Source& source, const std::string& name) {
  const Contents& found = source.contents();
  if (!first_) {
    contents_ = wanted_.empty() ? found : only_chosen(found, choose(found.channels));
    types_ = types_of(found);
    first_ = {name, found.channels};
  }
  if (types_of(found) != types_) {
    throw Error(fmt::format(
        "it holds {}, but {} holds {}; {}", types_of(found), first_->file, types_,
        found.fields.front().is_column ? "give the --dtype for both" : "count them separately"));
  }
  check_column(found.fields.front(), name);
  const std::vector<std::size_t> chosen =
      wanted_.empty() ? align(source, name) : choose(found.channels);
  if (wanted_.size() > 1) return {chosen, {}};
  ChannelChoice choice{{}, std::vector<std::optional<std::size_t>>(found.channels.size())};
  for (std::size_t index = 0; index < chosen.size(); ++index)
    choice.histograms[chosen[index]] = index;
  return choice;
}

std::vector<std::size_t> Matcher::choose(const std::vector<std::string>& names) const {
  std::vector<std::size_t> chosen;
  for (const std::string& wanted : wanted_) {
    const std::size_t channel = find_channel(names, wanted);
    if (std::ranges::count(chosen, channel) > 0)
      throw InvalidArgument(fmt::format("--channel names channel {} twice", channel + 1));
    chosen.push_back(channel);
  }
  return chosen;
}

/// The file's channel for each histogram.
std::vector<std::size_t> Matcher::align(Source& source, const std::string& name) {
  const std::vector<std::string>& names = source.contents().channels;
  if (names.size() != first_->names.size()) {
    throw Error(fmt::format(
        "it has {} channel{}, but {} has {}; count them separately, or pick a "
        "--channel that both have",
        names.size(), names.size() == 1 ? "" : "s", first_->file, first_->names.size()));
  }
  std::vector<std::size_t> order(names.size());
  std::iota(order.begin(), order.end(), 0);
  const auto has_names = [](const std::vector<std::string>& all) {
    return std::ranges::any_of(all, [](auto& one) { return is_given(one, "channel "); });
  };
  if (has_names(names) != has_names(first_->names)) {
    source.note(fmt::format(
        "either it or {} has no names for its channels, so they are matched by position",
        first_->file));
  }
  if (!has_names(names)) return order;
  if (!channels_) channels_ = {name, names};
  if (names == channels_->names) return order;
  std::vector<bool> is_taken(names.size());
  for (std::size_t index = 0; index < names.size(); ++index) {
    const std::optional<std::size_t> place = place_of_name(names, channels_->names[index]);
    if (!place || is_taken[*place]) {
      throw Error(fmt::format(
          "its channels are {}, but those of {} are {}; pick a --channel, by name or by number",
          list_of_channels(names), channels_->file, list_of_channels(channels_->names)));
    }
    is_taken[order[index] = *place] = true;
  }
  return order;
}

void Matcher::check_column(const Field& field, const std::string& name) {
  // Under --group-by, a table without a column to measure has a field without a label.
  if (field.label.empty() != contents_.fields.front().label.empty() && guesses_measure_) {
    throw Error(
        fmt::format("only one of it and {} has a single column of numbers; name the one to measure "
                    "with --column",
                    first_->file));
  }
  if (names_columns_ || !field.is_column || !is_given(field.label, "column ")) return;
  if (!column_) column_ = {name, {field.label}};
  if (place_of_name(column_->names, field.label)) return;
  throw Error(fmt::format(
      "its numbers are in the column {}, but those of {} are in {}; to pool them all the same, "
      "give --column with their number",
      quoted_text(field.label), column_->file, quoted_text(column_->names.front())));
}

}  // namespace cohist::io
