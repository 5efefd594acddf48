// The whole public API.
#pragma once

#include "cohist/axis.hpp"
#include "cohist/engine.hpp"
#include "cohist/error.hpp"
#include "cohist/histogram.hpp"
#include "cohist/machine.hpp"
#include "cohist/options.hpp"
#include "cohist/pinned_buffer.hpp"
#include "cohist/preset.hpp"
#include "cohist/records.hpp"
#include "cohist/report.hpp"
#include "cohist/samples.hpp"
#include "cohist/statistics.hpp"
#include "cohist/trace.hpp"
