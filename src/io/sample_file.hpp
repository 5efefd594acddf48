#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "cohist/samples.hpp"
#include "src/io/data_type.hpp"
#include "src/io/mapped_file.hpp"

namespace cohist::io {

/// What the user says of a headerless file.
struct RawLayout {
  std::optional<DataType> data_type{};
  std::optional<std::uint64_t> offset{};
};

/// The samples of a .npy or headerless file, where they lie.
class SampleFile {
 public:
  SampleFile(const std::string& path, const RawLayout& raw);

  [[nodiscard]] const Samples& samples() const { return samples_; }

 private:
  MappedFile file_;
  Samples samples_;
};

}  // namespace cohist::io
