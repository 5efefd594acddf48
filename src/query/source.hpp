#pragma once

#include <memory>

#include "cohist/error.hpp"
#include "src/query/block.hpp"
#include "src/query/spool.hpp"

namespace cohist::query {

/// Input that can be read only once is needed again, and its spool was given up.
class SpoolError : public Error {
 public:
  using Error::Error;
};

/// Whether the blocks are to be seen again after a pass.
enum class Later : std::uint8_t {
  none,
  welcome,  ///< only if they can be held in memory
  likely,
};

/// The blocks of an array, some files, a pipe, a dataset or a stream, for as many passes as a query
/// takes. If reading again is slow or impossible, the first pass keeps them in a spool.
class Source {
 public:
  virtual ~Source() = default;

  /// The only block, if there is just one and it stays in memory.
  [[nodiscard]] virtual const Block* whole() { return nullptr; }

  /// One pass, with one block at a time. Throws SpoolError.
  void for_each(const TakeBlock& take, Later later);

  /// Whether a further pass would come from a spool in memory.
  [[nodiscard]] bool is_held() const { return spool_ && spool_->is_in_memory(); }

 private:
  virtual void read(const TakeBlock& take) = 0;
  [[nodiscard]] virtual bool can_repeat() const { return true; }

  /// Asked when the first block has been read.
  [[nodiscard]] virtual SpoolLimits spool_limits() const { return {}; }

  std::unique_ptr<Spool> spool_;
  bool has_read_ = false;
};

}  // namespace cohist::query
