#pragma once

#include <algorithm>
#include <cstdint>

#include "support/host.hpp"
#include "support/thread_pool.hpp"
#include "support/worklist/chunk_list.hpp"

namespace cohist::support {

/// Calls work(Range) for equal parts of `count` items at once, on as many cores as get `least`.
template <class Work>
void for_each_slice(std::uint64_t count, std::uint64_t least, const Work& work) {
  if (count < 2 * least) return work(Range{0, count});  // finding the cores takes 50 us
  const std::uint64_t slices = std::clamp<std::uint64_t>(count / least, 1, usable_cores());
  const std::uint64_t each = divide_up(count, slices);
  ThreadPool().run(static_cast<unsigned>(slices), [&](unsigned slice) {
    work(Range{lesser(slice * each, count), lesser((slice + 1) * each, count)});
  });
}

}  // namespace cohist::support
