#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "python/src/records.hpp"
#include "src/query/source.hpp"

namespace cohist::python {

/// What the package has declared about an input. A Dask chunk or a dataset's piece need not be what
/// its array claims, so each block is checked against this before it is read.
struct Form {
  explicit Form(nb::handle declared);

  /// These throw TypeError. The shapes are checked by the query and the engine.
  void check(const Records& records) const;
  void check_is(const Form& other) const;

  std::vector<SampleType> columns;
  std::optional<SampleType> weights;
  std::vector<std::uint64_t> batch;
  std::optional<std::uint64_t> size;  ///< in records
};

/// The blocks of datasets and streams. The calling thread reads them, because it may hold the file
/// library's lock, and another may count one meanwhile. Its passes run without the GIL.
class Blocks final : public query::Source {
 public:
  /// read() gives an iterator over pairs of a first row and Records.
  Blocks(nb::handle declared, nb::callable read, bool can_repeat)
      : form(declared), read_(std::move(read)), can_repeat_(can_repeat) {}

  [[nodiscard]] const query::Block* whole() override;

  const Form form;

 private:
  struct Held {
    query::Block block;
    nb::object owner;
    double read_seconds;
  };

  void read(const query::TakeBlock& take) override;
  [[nodiscard]] bool can_repeat() const override { return can_repeat_; }
  [[nodiscard]] query::SpoolLimits spool_limits() const override;

  /// Appends to `held_`, unless the pass is at its end.
  bool read_next();

  nb::callable read_;
  bool can_repeat_;
  nb::object iterator_;    // during a pass
  std::deque<Held> held_;  // two at most
  std::optional<bool> is_one_block_;
  double bytes_per_second_ = 0;
  std::uint64_t record_bytes_ = 0;
};

}  // namespace cohist::python
