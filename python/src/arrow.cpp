// Arrow's C data and stream interfaces, as PyCapsules. The package decodes what these describe.
#include <cstdint>
#include <cstring>
#include <memory>

#include "python/src/bindings.hpp"
#include "python/src/without_gil.hpp"

namespace cohist::python {
namespace {

// Arrow's specification fixes these three layouts.

struct ArrowSchema {
  const char* format;
  const char* name;
  const char* metadata;
  std::int64_t flags;
  std::int64_t child_count;
  ArrowSchema** children;
  ArrowSchema* dictionary;
  void (*release)(ArrowSchema*);
  void* producers_own;
};

struct ArrowArray {
  std::int64_t length;
  std::int64_t null_count;
  std::int64_t offset;
  std::int64_t buffer_count;
  std::int64_t child_count;
  const void** buffers;
  ArrowArray** children;
  ArrowArray* dictionary;
  void (*release)(ArrowArray*);
  void* producers_own;
};

struct ArrowStream {
  int (*get_schema)(ArrowStream*, ArrowSchema*);
  int (*get_next)(ArrowStream*, ArrowArray*);
  const char* (*get_last_error)(ArrowStream*);
  void (*release)(ArrowStream*);
  void* producers_own;
};

template <class Struct>
Struct& open(const nb::capsule& capsule, const char* name) {
  auto* const content = static_cast<Struct*>(capsule.data(name));
  if (content->release == nullptr) throw nb::value_error("the Arrow data has been released");
  return *content;
}

/// Has the stream fill in a struct, and returns that in a capsule, or None at the stream's end.
template <class Struct>
nb::object take(ArrowStream& stream, int (*get)(ArrowStream*, Struct*), const char* name) {
  auto content = std::make_unique<Struct>();
  int failure = 0;
  {
    const WithoutGil released;
    failure = get(&stream, content.get());
  }
  if (failure != 0) {
    const char* const cause = stream.get_last_error(&stream);
    // Only its text comes through the interface, if Ctrl-C has ended a producer in Python.
    const bool was_interrupted =
        cause != nullptr && std::strstr(cause, "\nKeyboardInterrupt") != nullptr;
    PyErr_Format(was_interrupted ? PyExc_KeyboardInterrupt : PyExc_OSError,
                 "the Arrow stream failed: %s", cause != nullptr ? cause : "");
    throw nb::python_error();
  }
  if (content->release == nullptr) return nb::none();
  return nb::capsule(content.release(), name, [](void* kept) noexcept {
    const std::unique_ptr<Struct> owned(static_cast<Struct*>(kept));
    owned->release(owned.get());
  });
}

// NOLINTBEGIN(misc-no-recursion): types nest

/// The format, the children and the dictionary of a type, and beside the format what `array` has:
/// its length, offset, null count and buffers.
nb::tuple describe(const ArrowSchema& schema, const ArrowArray* array) {
  nb::list children;
  for (std::int64_t child = 0; child < schema.child_count; ++child) {
    children.append(
        describe(*schema.children[child], array != nullptr ? array->children[child] : nullptr));
  }
  nb::object dictionary = nb::none();
  if (schema.dictionary != nullptr)
    dictionary = describe(*schema.dictionary, array != nullptr ? array->dictionary : nullptr);
  if (array == nullptr) return nb::make_tuple(schema.format, children, dictionary);
  nb::list buffers;
  for (std::int64_t buffer = 0; buffer < array->buffer_count; ++buffer)
    buffers.append(reinterpret_cast<std::uintptr_t>(array->buffers[buffer]));
  return nb::make_tuple(schema.format, children, dictionary, array->length, array->offset,
                        array->null_count, buffers);
}

// NOLINTEND(misc-no-recursion)

}  // namespace

void bind_arrow(nb::module_& module) {
  using nb::literals::operator""_a;
  module.def("arrow_schema", [](const nb::capsule& capsule) {
    auto& stream = open<ArrowStream>(capsule, "arrow_array_stream");
    return take(stream, stream.get_schema, "arrow_schema");
  });
  module.def("next_arrow_array", [](const nb::capsule& capsule) {
    auto& stream = open<ArrowStream>(capsule, "arrow_array_stream");
    return take(stream, stream.get_next, "arrow_array");
  });
  module.def(
      "describe_arrow",
      [](const nb::capsule& schema, nb::handle array) {
        return describe(open<ArrowSchema>(schema, "arrow_schema"),
                        array.is_none()
                            ? nullptr
                            : &open<ArrowArray>(nb::cast<nb::capsule>(array), "arrow_array"));
      },
      "schema"_a, "array"_a.none());
}

}  // namespace cohist::python
