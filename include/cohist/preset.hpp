#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

#include "cohist/axis.hpp"
#include "cohist/samples.hpp"

namespace cohist {

/// A classic workload: generated samples in pageable memory, and their axis. Cheap to copy.
class Preset {
 public:
  /// "chai", "bytes", "ints" or "rodinia". Throws InvalidArgument for any other name.
  explicit Preset(std::string_view name, std::uint64_t seed = 1);

  /// Valid while this or a copy of it lives.
  [[nodiscard]] const Samples& samples() const noexcept;
  [[nodiscard]] const Axis& axis() const noexcept;

 private:
  struct Contents;
  std::shared_ptr<const Contents> contents_;
};

}  // namespace cohist
