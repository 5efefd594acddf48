#include "src/experiment/serial_sum.hpp"

#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <numeric>

namespace cohist::experiment {

void SerialSum::add(Number value) {
  if (!std::isfinite(value)) return void(specials_ += value);
  std::size_t kept = 0;
  for (const Number part : parts_) {
    const Number sum = value + part;
    const Number taken = sum - value;
    const Number rest = (value - (sum - taken)) + (part - taken);
    if (rest != 0) parts_[kept++] = rest;
    value = sum;
  }
  parts_.resize(kept);
  if (value != 0) parts_.push_back(value);
}

int SerialSum::compare(Number value) const {
  SerialSum difference = *this;
  difference.add(-value);
  if (difference.parts_.empty()) return 0;
  return difference.parts_.back() < 0 ? -1 : 1;
}

bool SerialSum::rounds_to(double value) const {
  if (specials_ != 0 || std::isnan(value))
    return std::isnan(specials_) ? std::isnan(value) : value == specials_;
  constexpr double infinity = std::numeric_limits<double>::infinity();
  const auto finite = [](double own) -> Number {
    return std::isinf(own) ? std::copysign(0x1p1024L, own) : own;
  };
  const bool takes_ties = std::bit_cast<std::uint64_t>(value) % 2 == 0;
  const auto is_on_near_side = [&](int way) {
    if (value == way * infinity) return true;
    const int side = compare((finite(value) + finite(std::nextafter(value, way * infinity))) / 2);
    return side == -way || (side == 0 && takes_ties);
  };
  return is_on_near_side(-1) && is_on_near_side(1);
}

Number SerialSum::roughly() const {
  return std::accumulate(parts_.begin(), parts_.end(), specials_);
}

}  // namespace cohist::experiment
