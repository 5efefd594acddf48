#pragma once

#include <map>
#include <optional>
#include <string>

#include "cohist/engine.hpp"
#include "src/experiment/axis_rule.hpp"
#include "src/experiment/generator.hpp"
#include "src/experiment/placed.hpp"
#include "src/experiment/reference.hpp"
#include "src/experiment/sweep/point.hpp"
#include "support/pages.hpp"

namespace cohist::experiment::sweep {

/// What a sweep counts, apart from what its points say.
struct Source {
  std::optional<Samples> file;
  GeneratorSpec spec;  ///< used without a file
  AxisRule axis;

  [[nodiscard]] SampleType type() const { return file ? file->type : spec.data_type.type; }
};

/// Keeps the data of all points at hand, so that they can run in any order. A smaller size is the
/// start of the largest.
class Inputs {
 public:
  struct Input {
    Samples samples;
    const Reference& reference;
  };

  /// Throws InvalidArgument for a size that the source lacks, and Error for too little memory.
  Inputs(Source source, const Grid& grid, int device);

  /// Makes what is missing. Throws DeviceError if the place cannot be had.
  [[nodiscard]] Input of(const Point& point, Engine& engine);

 private:
  Samples pageable(const std::string& distribution);
  const Reference& reference(const Point& point, const Samples& samples, Engine& engine);

  Source source_;
  int device_;
  std::uint64_t most_samples_ = 0;
  std::map<std::string, support::Pages> generated_;
  std::map<std::array<std::string, 2>, Placed> placed_;
  std::map<std::array<std::string, 3>, Reference> references_;
};

}  // namespace cohist::experiment::sweep
