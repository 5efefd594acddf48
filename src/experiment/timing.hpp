#pragma once

namespace cohist::experiment {

/// An automatic split tries up to four ways, two to four times each, before it settles.
inline constexpr unsigned automatic_warm_ups = 12;

}  // namespace cohist::experiment
