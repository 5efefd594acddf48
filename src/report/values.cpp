#include "src/report/values.hpp"

#include <fmt/format.h>

#include <cmath>

#include "src/report/wording.hpp"

namespace cohist::report {

Values Values::squares() const {
  Values squares = *this;
  squares.first_ = slots_.count();
  return squares;
}

Number Values::slot(std::size_t index) const {
  if (are_reals()) return slots_.as<const double>()[first_ + index];
  if (slots_.weights == Weights::signed_integers) {
    return static_cast<Number>(slots_.as<const std::int64_t>()[index]);
  }
  return static_cast<Number>(slots_.as<const std::uint64_t>()[index]);
}

Number Values::total() const {
  Number sum = 0;
  for (std::size_t index = 0; index < bins() + 3; ++index) sum += slot(index);
  return sum;
}

std::string Values::exact_text(Number value) const {
  if (std::isnan(value)) return "nan";
  if (are_reals() || std::abs(value) >= 0x1p64L)
    return fmt::format("{}", static_cast<double>(value));
  return fmt::format("{}{}", value < 0 ? "-" : "", static_cast<std::uint64_t>(std::abs(value)));
}

std::string Values::short_text(Number value) const {
  if (std::isnan(value)) return "NaN";
  const Number size = std::abs(value);
  if (are_reals() ? size < 1e4L || size >= 1e12L : size >= 0x1p64L) {
    return fmt::format("{:.4g}", static_cast<double>(value));
  }
  return fmt::format("{}{}", value < 0 ? "-" : "",
                     grouped(static_cast<std::uint64_t>(std::round(size))));
}

}  // namespace cohist::report
