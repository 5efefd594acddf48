#include "src/uhi/json.hpp"

#include <cmath>
#include <sstream>

#include "cohist/error.hpp"
#include "src/core/number_text.hpp"
#include "src/core/sample_values.hpp"

namespace cohist::uhi {
namespace {

template <class Kind>
Kind checked(Json::Value value, const char* kind) {
  if (Kind* const found = std::get_if<Kind>(&value)) return std::move(*found);
  throw Error(std::string("it is damaged: something else stands in place of ") + kind);
}

Number number_named(const std::string& word) {
  if (word == "nan") return NAN;
  const std::optional<Number> number = core::from_text(word);
  if (!number) throw Error("it is damaged: there is a word among its numbers");
  return *number;
}

}  // namespace

Number Json::number() const {
  const Value own = value();
  const auto* const word = std::get_if<std::string>(&own);
  return word != nullptr ? number_named(*word) : checked<Number>(own, "a number");
}

std::uint64_t Json::count() const {
  return as_count(number());
}

bool Json::flag() const {
  return checked<bool>(value(), "true or false");
}

std::string Json::text() const {
  return checked<std::string>(value(), "a text");
}

std::vector<Number> Json::numbers() const {
  std::vector<Number> all;
  std::istringstream words(text());
  for (std::string word; words >> word;) all.push_back(number_named(word));
  return all;
}

std::size_t Json::size() const {
  return checked<List>(value(), "a list").size;
}

Json Json::at(const std::string& key) const {
  if (const std::optional<Json> found = find({key})) return *found;
  throw Error("it is damaged: it lacks the field " + key);
}

std::optional<Json> Json::only_member() const {
  const Value own = value();
  if (!std::holds_alternative<Object>(own) || std::get<Object>(own).size != 1) return std::nullopt;
  return Json(*library_, library_->first_member(item_));
}

std::optional<Json> Json::find(std::initializer_list<std::string> keys) const {
  const void* item = item_;
  for (const std::string& key : keys) {
    checked<Object>(library_->value(item), "an object");
    if (item = library_->member(item, key); item == nullptr) return std::nullopt;
  }
  return Json(*library_, item);
}

void require_of_file(bool holds, const char* fault) {
  if (!holds) throw Error(fault);
}

bool is_count(Number number) {
  return core::is_whole(number) && number >= 0 && number < 0x1p64L;
}

std::uint64_t as_count(Number number) {
  if (!is_count(number))
    throw Error("it has a count that is not a whole number from 0 up: " + core::exact_text(number));
  return static_cast<std::uint64_t>(number);
}

}  // namespace cohist::uhi
