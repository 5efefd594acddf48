#include "src/query/query.hpp"

#include <algorithm>

#include "src/engine/engine_impl.hpp"
#include "src/engine/tuning.hpp"

namespace cohist::query {
namespace {

class OneBlock final : public Source {
 public:
  explicit OneBlock(const Block& block) : block_(block) {}

  [[nodiscard]] const Block* whole() override { return &block_; }

 private:
  void read(const TakeBlock& take) override { take(block_); }

  const Block& block_;
};

}  // namespace

void Runner::operator()(std::uint64_t cells,
                        const std::function<void(support::Range)>& work) const {
  engine.in_parallel(cells, tuning::cells_per_rounding_thread, options, work);
}

void run(Query& query, Source& source, Runner& runner, Later later) {
  if (const Block* const whole = query.is_done() ? nullptr : source.whole())
    query.see_whole(*whole, runner);
  const auto add = [&](const Block& block) {
    if (runner.options.should_stop && runner.options.should_stop()) throw Interrupted();
    query.add(block, runner);
  };
  while (!query.is_done()) {
    source.for_each(add, std::max(query.later(), later));
    query.advance();
  }
  query.conclude(runner);
}

void run(Query& query, const Block& whole, Runner& runner) {
  OneBlock source(whole);
  run(query, source, runner);
}

}  // namespace cohist::query
