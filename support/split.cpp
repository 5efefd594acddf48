#include <cmath>
#include <string>

#include "cohist/error.hpp"
#include "cohist/options.hpp"

namespace cohist {

Split Split::fixed(double alpha) {
  if (std::isnan(alpha) || alpha < 0 || alpha > 1) {
    throw InvalidArgument("a static alpha must be from 0 to 1, not " + std::to_string(alpha));
  }
  return {Kind::fixed, alpha};
}

}  // namespace cohist
