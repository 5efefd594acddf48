#pragma once

#include <functional>
#include <utility>

#include "cohist/engine.hpp"
#include "support/worklist/chunk_list.hpp"

namespace cohist::query {

/// Who reads a query's blocks: an engine, under one set of options.
struct Runner {
  Runner(engine::EngineImpl& impl, const Options& asked) : engine(impl), options(asked) {}
  Runner(Engine& owner, const Options& asked) : Runner(engine::impl_of(owner), asked) {}

  void record(Report latest) {
    if (latest.note.empty()) latest.note = std::move(report.note);
    report = std::move(latest);
  }

  /// An ExactSums::Sharing.
  void operator()(std::uint64_t cells, const std::function<void(support::Range)>& work) const;

  engine::EngineImpl& engine;
  const Options& options;
  Report report{};  ///< of the latest run, with the note of any
};

}  // namespace cohist::query
