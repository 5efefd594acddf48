#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "cohist/axis.hpp"

namespace cohist::uhi {

/// A value in a document that some JSON library has parsed. Asking it for what it is not throws an
/// Error, which calls the document damaged.
class Json {
 public:
  struct List {
    std::size_t size;
  };
  struct Object {
    std::size_t size;
  };
  using Value = std::variant<std::monostate, bool, Number, std::string, List, Object>;

  /// How that library's values are looked into.
  struct Library {
    Value (*value)(const void* item);
    const void* (*element)(const void* list, std::size_t index);
    const void* (*member)(const void* object, const std::string& key);  ///< or null
    const void* (*first_member)(const void* object);
  };

  Json(const Library& library, const void* item) : library_(&library), item_(item) {}

  [[nodiscard]] Value value() const { return library_->value(item_); }
  [[nodiscard]] bool is_list() const { return std::holds_alternative<List>(value()); }

  /// JSON has no number for NaN or infinity, so any number may be given as text.
  [[nodiscard]] Number number() const;
  [[nodiscard]] std::uint64_t count() const;
  [[nodiscard]] bool flag() const;
  [[nodiscard]] std::string text() const;

  /// The numbers in a text, which has them between spaces.
  [[nodiscard]] std::vector<Number> numbers() const;

  /// Of a list. An index must be below its size.
  [[nodiscard]] std::size_t size() const;
  [[nodiscard]] Json operator[](std::size_t index) const {
    return {*library_, library_->element(item_, index)};
  }

  // Of an object.
  [[nodiscard]] Json at(const std::string& key) const;
  [[nodiscard]] std::optional<Json> only_member() const;

  /// Follows the keys through nested objects.
  [[nodiscard]] std::optional<Json> find(std::initializer_list<std::string> keys) const;

 private:
  const Library* library_;
  const void* item_;
};

void require_of_file(bool holds, const char* fault);

[[nodiscard]] bool is_count(Number number);
[[nodiscard]] std::uint64_t as_count(Number number);

}  // namespace cohist::uhi
