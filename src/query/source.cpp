#include "src/query/source.hpp"

#include <utility>

namespace cohist::query {

void Source::for_each(const TakeBlock& take, Later later) {
  if (const Block* const block = whole()) return take(*block);
  if (spool_ && spool_->is_whole()) return spool_->replay(take);
  if (std::exchange(has_read_, true)) {
    if (can_repeat()) return read(take);
    if (!spool_) return;  // there were no blocks
    throw SpoolError("the input can be read only once, and no copy of it could be kept in " +
                     spool_->fault() + "; set TMPDIR to a folder that has room for one");
  }
  read([&](const Block& block) {
    take(block);
    if (!spool_) {
      SpoolLimits limits = later == Later::none ? SpoolLimits() : spool_limits();
      if (later == Later::welcome) limits.part_of_disk = 0;
      spool_ = std::make_unique<Spool>(limits);
    }
    spool_->add(block);
  });
}

}  // namespace cohist::query
