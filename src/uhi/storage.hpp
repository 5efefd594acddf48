#pragma once

#include "src/uhi/uhi.hpp"

namespace cohist::uhi {

/// One of cohist's own fields, if the document has it.
[[nodiscard]] inline std::optional<Json> own_field(Json document, const std::string& name) {
  return document.find({"writer_info", "cohist", name});
}

/// Into an empty histogram of the right layout. The storage may be dense, sparse or empty. Flow
/// bins go to the tallies, and so do those of cohist's own fields.
void read_storage(Json document, Saved& saved);

}  // namespace cohist::uhi
