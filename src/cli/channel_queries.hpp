// Several queries that share the passes over some files.
#pragma once

#include <algorithm>
#include <set>
#include <utility>
#include <vector>

#include "src/query/query.hpp"
#include "src/report/joined_report.hpp"

namespace cohist::cli {

/// A query for each channel, or a single one for all channels.
template <class Own>
class EachChannel final : public query::Query {
 public:
  EachChannel() = default;

  template <class... Arguments>
  explicit EachChannel(std::size_t count, const Arguments&... arguments) {
    make(count, arguments...);
  }

  /// Each is made from the same arguments.
  template <class... Arguments>
  void make(std::size_t count, const Arguments&... arguments) {
    queries.reserve(count);
    while (queries.size() < count) queries.emplace_back(arguments...);
  }

  void add(const query::Block& block, query::Runner& runner) override {
    if (queries.empty() || block.channel >= channels) return;
    const std::size_t index = queries.size() == 1 ? 0 : block.channel;
    Own& own = queries[index];
    const bool is_whole = block.is_all_of_channel && queries.size() == channels;
    if (is_whole && !own.is_done() && have_seen_whole_.insert(index).second)
      own.see_whole(block, runner);
    if (!own.is_done()) own.add(block, runner);
    report::append(runs, std::exchange(runner.report, {}));
  }

  void advance() override {
    for (Own& own : queries) {
      if (!own.is_done()) own.advance();
    }
    is_done_ = std::ranges::all_of(queries, &Own::is_done);
  }

  /// They are alike in their first pass, which alone is spooled.
  [[nodiscard]] query::Later later() const override {
    return queries.empty() ? query::Later::none : queries.front().later();
  }

  std::vector<Own> queries;
  Report runs;  ///< all of them, as if each had begun when the last one ended

  /// If it is set, blocks of later channels are passed over.
  std::size_t channels = ~std::size_t{0};

 private:
  std::set<std::size_t> have_seen_whole_;
};

/// Each gets every block, until it is done.
class Together final : public query::Query {
 public:
  explicit Together(std::vector<Query*> queries) : open_(std::move(queries)) { drop_done(); }

  void add(const query::Block& block, query::Runner& runner) override {
    for (Query* const own : open_) own->add(block, runner);
  }

  void advance() override {
    for (Query* const own : open_) own->advance();
    drop_done();
  }

  [[nodiscard]] query::Later later() const override {
    query::Later most = query::Later::none;
    for (const Query* const own : open_) most = std::max(most, own->later());
    return most;
  }

 private:
  void drop_done() {
    std::erase_if(open_, [](const Query* own) { return own == nullptr || own->is_done(); });
    is_done_ = open_.empty();
  }

  std::vector<Query*> open_;
};

}  // namespace cohist::cli
