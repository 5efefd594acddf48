// One opener for each format. Those that need a library are defined only if the build has it.
#pragma once

#include "src/io/source.hpp"

namespace cohist::io {

using Opener = std::unique_ptr<Source>(File file, const ReadOptions& options);

Opener open_raw;
Opener open_npy;
Opener open_pnm;
Opener open_png;
Opener open_jpeg;
Opener open_tiff;
Opener open_table;

}  // namespace cohist::io
