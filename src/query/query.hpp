#pragma once

#include "src/query/message.hpp"
#include "src/query/runner.hpp"
#include "src/query/source.hpp"

namespace cohist::query {

/// A histogram, a range, some statistics or some quantiles, of input that comes in blocks.
///
/// A query is answered in passes. Each pass adds all blocks, in any order, to a partial that starts
/// empty, and then advances: the query learns from the partial, and is either done or ready for the
/// next pass. A query that is done has a finish() of its own, which narrows the partial to the
/// result, once. So only a final sum can overflow.
class Query {
 public:
  virtual ~Query() = default;

  /// Comes before the first pass, if the input has no other block. The query may then be done.
  virtual void see_whole(const Block& /*block*/, Runner& /*runner*/) {}

  virtual void add(const Block& block, Runner& runner) = 0;
  virtual void advance() { is_done_ = true; }

  /// May follow the last pass, to do the work of finish() on the engine's threads.
  virtual void conclude(Runner& /*runner*/) {}

  [[nodiscard]] bool is_done() const { return is_done_; }

  /// Whether it needs the blocks again after this pass.
  [[nodiscard]] virtual Later later() const { return Later::none; }

 protected:
  bool is_done_ = false;
};

/// A query whose blocks may be added in different places, to queries that were made alike.
class MergeableQuery : public Query {
 public:
  /// What the earlier passes have found, and the partial.
  virtual void save(Message& message) const = 0;

  /// Adds the other's partial. Both are in the same pass, or this one is new and moves on to the
  /// other's. Throws InvalidArgument if the message does not fit.
  virtual void merge(MessageReader& message) = 0;

  /// Of a new query. No input needs more.
  [[nodiscard]] virtual unsigned most_passes() const { return 1; }
};

/// Takes passes until the query is done. `later` is for any query that follows it.
void run(Query& query, Source& source, Runner& runner, Later later = Later::none);

/// The same for input that is one block.
void run(Query& query, const Block& whole, Runner& runner);

}  // namespace cohist::query
