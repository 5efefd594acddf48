// The values of a UHI file, into the histograms of a result.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "src/report/result.hpp"

namespace cohist::report {

// These throw an Error that says what is wrong with the file, or a JSON exception.

void require_of_file(bool holds, const char* fault);
[[nodiscard]] Number number_in(const nlohmann::json& json);
[[nodiscard]] const nlohmann::json& list_in(const nlohmann::json& json);
const nlohmann::json& list_in(nlohmann::json&& json) = delete;
[[nodiscard]] bool is_count(Number number);
[[nodiscard]] std::uint64_t as_count(Number number);

/// The numbers in a string, which has them between spaces.
[[nodiscard]] std::vector<Number> numbers_in(const nlohmann::json& text);

/// `result` has empty histograms of the right layout. The storage may be dense, sparse or empty.
/// Flow bins go to the tallies, and so do those of cohist's `own` fields.
void read_storage(const nlohmann::json& saved, const nlohmann::json& own, Result& result);

}  // namespace cohist::report
