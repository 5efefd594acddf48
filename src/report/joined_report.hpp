#pragma once

#include "cohist/report.hpp"

namespace cohist::report {

/// Makes `all` tell of a further fill too, as if that had begun when the others ended.
void append(Report& all, const Report& next);

}  // namespace cohist::report
