#include "src/report/result.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "cohist/error.hpp"
#include "src/core/number_text.hpp"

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

std::string channel_list(const Result& result) {
  if (result.channels.size() == 1) return "one";
  std::vector<std::string> names(result.channels.size());
  std::ranges::transform(result.channels, names.begin(), &Channel::name);
  return fmt::format("{}", fmt::join(names, ", "));
}

void add(Channel& sum, const Channel& other) {
  sum.histogram += other.histogram;
  if (__builtin_add_overflow(sum.ignored, other.ignored, &sum.ignored))
    throw Error("the ignored samples would pass 2^64");
}

}  // namespace

Channel Result::total() const {
  Channel sum{"", Histogram(axis())};
  for (const Channel& channel : channels) add(sum, channel);
  return sum;
}

Result& Result::operator+=(const Result& other) {
  check_same(axis(), other.axis());
  if (channels.size() != other.channels.size() || channel_list(*this) != channel_list(other)) {
    throw Error(
        fmt::format("its channels are {}, not {}", channel_list(other), channel_list(*this)));
  }
  for (std::size_t index = 0; index < channels.size(); ++index) {
    add(channels[index], other.channels[index]);
    if (channels[index].name != other.channels[index].name) channels[index].name.clear();
  }
  if (label != other.label) label = "value";
  integers = integers && other.integers;
  return *this;
}

}  // namespace cohist::report
