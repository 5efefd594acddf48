// Names and quantities as people read them.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "cohist/report.hpp"

namespace cohist::report {

/// The names of an enumeration's values, in their order.
[[nodiscard]] std::span<const std::string_view> all_names(Worklist);
[[nodiscard]] std::span<const std::string_view> all_names(Memory);
[[nodiscard]] std::span<const std::string_view> all_names(Processor);
[[nodiscard]] std::span<const std::string_view> all_names(Kernel);
[[nodiscard]] std::span<const std::string_view> all_names(Partition);
[[nodiscard]] std::span<const std::string_view> all_names(Activity);

template <class Enum>
[[nodiscard]] auto name_of(Enum value) -> decltype(all_names(value), std::string_view()) {
  return all_names(value)[static_cast<std::size_t>(value)];
}

/// Throws an InvalidArgument that says `what` is wrong.
[[nodiscard]] std::size_t index_of_name(std::string_view what, std::string_view name,
                                        std::span<const std::string_view> names);

template <class Enum>
[[nodiscard]] Enum parse_name(std::string_view what, std::string_view name) {
  return static_cast<Enum>(index_of_name(what, name, all_names(Enum{})));
}

/// "1,572,864"
[[nodiscard]] std::string grouped(std::uint64_t number);

/// "1 bin", "4,096 bins"
[[nodiscard]] std::string counted(std::uint64_t number, std::string_view noun);

/// "64 KiB"
[[nodiscard]] std::string size_text(std::uint64_t bytes);

/// "2890", "62.5"
[[nodiscard]] std::string rate_text(double rate);

/// "1.25 ms"
[[nodiscard]] std::string duration_text(double seconds);

}  // namespace cohist::report
