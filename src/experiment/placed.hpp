#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "cohist/report.hpp"
#include "cohist/samples.hpp"

namespace cohist::experiment {

/// Samples in the kind of memory that an experiment asks for: a copy, unless that is pageable.
class Placed {
 public:
  /// Throws DeviceError if the place needs a GPU and there is none, or it has no room.
  Placed(const Samples& pageable, Memory place, int device);

  [[nodiscard]] const Samples& samples() const { return samples_; }

 private:
  std::shared_ptr<const void> copy_;
  Samples samples_;
};

/// Where input is placed when these are named.
[[nodiscard]] inline int first_device(const std::optional<std::vector<int>>& devices) {
  return devices && !devices->empty() ? devices->front() : 0;
}

[[nodiscard]] std::shared_ptr<const void> copy_to_device(std::span<const std::byte> bytes,
                                                         int device);

/// Such as "0000:3B:00.0", or empty if there is no such CUDA device.
[[nodiscard]] std::string pci_bus_id(int device);

}  // namespace cohist::experiment
