// Runs the worklist's own code through every order in which a few workers can touch shared words.
//
// What a worker does next depends only on what it has read since its claim began. So the test finds
// that step by making the claim again on those values, up to the first access that is new.
#include <gmock/gmock.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "support/worklist/two_ends.hpp"

namespace cohist::interleaving {
namespace {

using Values = std::vector<std::uint64_t>;

enum Word : std::uint8_t { front, back, verdict, asked, granted, front_seen };
using Words = std::array<std::uint64_t, 6>;

// So that the back's counter wraps around.
constexpr std::uint64_t back_zero = ~std::uint64_t{0};
constexpr std::uint64_t ends_met = std::uint64_t{1} << 63;

struct Step {
  enum Kind : std::uint8_t { add, look, read, write, replace, wait_again, done } kind;
  std::uint64_t word = 0;
  std::uint64_t value = 0;  ///< for wait_again, how many values were read before the wait
  std::uint64_t old = 0;
  support::Range chunks{};
};

struct Replay {
  static inline const Values* values = nullptr;
  static inline std::size_t used = 0;

  static std::uint64_t of(const Step& step) {
    if (used == values->size()) throw step;  // NOLINT(*-throw-by-value-*,*-exception-baseclass)
    return (*values)[used++];
  }

  // Each word holds its own name.
  static std::uint64_t add(std::uint64_t& word, std::uint64_t amount) {
    return of({Step::add, word, amount});
  }
  static std::uint64_t look(std::uint64_t& word) { return of({Step::look, word}); }
  static std::uint64_t read(std::uint64_t& word) { return of({Step::read, word}); }
  static void post(std::uint64_t& word, std::uint64_t value) { of({Step::write, word, value}); }

  struct SideWord {
    std::uint64_t fetch_add(std::uint64_t amount) { return add(name, amount); }
    std::uint64_t peek() { return read(name); }
    void set(std::uint64_t value) { post(name, value); }
    void store(std::uint64_t value) { post(name, value); }
    [[nodiscard]] bool replace(std::uint64_t old, std::uint64_t value) const {
      return of({Step::replace, name, value, old}) == old;
    }
    std::uint64_t name;
  };

  struct Wait {
    explicit Wait(std::uint64_t /*patience*/) {}
    [[nodiscard]] bool nap() const { return of({Step::wait_again, 0, before}) != 0; }
    std::size_t before = used;
  };
};

/// A part of the protocol that is taken out.
enum class Fault : std::uint8_t {
  none,
  threads_do_not_look,
  blocks_do_not_look,
  no_verdict_is_posted,
  threads_keep_all,
  threads_leave_all,
};

struct Worker {
  bool is_block;
  std::uint64_t wanted;
  bool claims_once = false;
};

class Interleavings {
 public:
  Interleavings(std::uint64_t chunks, std::vector<Worker> workers, Fault fault = Fault::none)
      : chunks_(chunks), workers_(std::move(workers)), fault_(fault) {}

  /// The ways in which a run can end.
  std::set<std::string> outcomes() {
    State start{.memory = {0, back_zero}};
    for (std::size_t worker = 0; worker < workers_.size(); ++worker)
      start.places.at(worker) = place_of(worker, {});
    std::set<State> seen{start};
    std::set<std::string> found;
    for (std::vector<State> open{start}; !open.empty();) {
      const State state = open.back();
      open.pop_back();
      bool moves = false;
      for (std::size_t worker = 0; worker < workers_.size(); ++worker) {
        const State next = after_step(state, worker);
        moves = moves || next != state;
        if (seen.insert(next).second) open.push_back(next);
      }
      if (!moves) found.insert(outcome_of(state));
    }
    return found;
  }

 private:
  /// 0 stands for a worker that has finished.
  using Place = std::uint16_t;

  struct State {
    Words memory{};
    std::array<Place, 5> places{};
    std::array<std::uint8_t, 6> times_kept{};

    auto operator<=>(const State&) const = default;
  };

  [[nodiscard]] std::string outcome_of(const State& state) const {
    const auto [least, most] = std::ranges::minmax(std::span(state.times_kept).first(chunks_));
    if (std::ranges::max(state.places) > 0) return "a stall";
    if (most > 1) return "a chunk done twice";
    return least == 0 ? "a chunk lost" : "each chunk once";
  }

  [[nodiscard]] Step step_after(const Worker& worker, const Values& values) const {
    Words names{front, back, verdict};
    support::BackQueue<Replay> queue{{asked}, {granted}, {front_seen}};
    const support::TwoEnds<Replay> ends{chunks_,   &names[front],   &names[back],
                                        back_zero, &names[verdict], &queue};
    Replay::values = &values;
    Replay::used = 0;
    try {
      return {.kind = Step::done,
              .chunks = worker.is_block ? ends.claim_back(worker.wanted)
                                        : ends.claim_front(worker.wanted)};
    } catch (const Step& step) {
      return step;
    }
  }

  Place place_of(std::size_t worker, Values values) {
    const auto [entry, is_new] =
        places_.try_emplace({worker, values}, static_cast<Place>(steps_.size()));
    if (!is_new) return entry->second;
    const Step step = step_after(workers_[worker], values);
    if (step.kind == Step::wait_again) {
      values.resize(step.value);
      return entry->second = place_of(worker, values);
    }
    steps_.emplace_back(step, std::move(values));
    return entry->second;
  }

  State after_step(State state, std::size_t worker) {
    Place& place = state.places.at(worker);
    if (place == 0) return state;
    auto [step, values] = steps_[place];
    values.push_back(carry_out(step, state.memory.at(step.word)));
    place = place_of(worker, values);
    if (const Step last = steps_[place].first; last.kind == Step::done) {
      for (std::uint64_t chunk = last.chunks.begin; chunk < last.chunks.end; ++chunk)
        ++state.times_kept.at(chunk);
      place = last.chunks.empty() || workers_[worker].claims_once ? 0 : place_of(worker, {});
    }
    return state;
  }

  /// Returns what the worker reads.
  std::uint64_t carry_out(const Step& step, std::uint64_t& word) const {
    const std::uint64_t old = word;
    switch (step.kind) {
      case Step::add:
        word += step.value;
        return old;
      case Step::replace:
        if (old == step.old) word = step.value;
        return old;
      case Step::write:
        if (step.word != verdict || fault_ != Fault::no_verdict_is_posted) word = step.value;
        return 0;
      case Step::look:
        if (step.word == back && fault_ == Fault::threads_do_not_look) return back_zero;
        return step.word == front && fault_ == Fault::blocks_do_not_look ? 0 : old;
      default:
        if (step.word == verdict && fault_ == Fault::threads_keep_all) return ends_met;
        return step.word == verdict && fault_ == Fault::threads_leave_all ? chunks_ : old;
    }
  }

  std::uint64_t chunks_;
  std::vector<Worker> workers_;
  Fault fault_;
  std::map<std::pair<std::size_t, Values>, Place> places_;
  std::vector<std::pair<Step, Values>> steps_{{Step{Step::done}, {}}};  // the next from each place
};

constexpr Worker thread(std::uint64_t wanted) {
  return {false, wanted};
}

constexpr Worker block(std::uint64_t wanted, bool claims_once = false) {
  return {true, wanted, claims_once};
}

TEST(Interleavings, EachChunkIsDoneOnceAndNobodyStalls) {
  const std::vector<std::pair<std::uint64_t, std::vector<Worker>>> lists{
      {1, {thread(1), thread(1), block(1), block(1)}},
      {4, {thread(1), thread(2), block(1), block(2)}},
      {3, {thread(2), block(1), block(1), block(2)}},
      {4, {thread(1), thread(1), thread(3), block(2)}},
      {6, {thread(1), block(1)}},
      {5, {thread(5), block(2), block(5)}},
      {5, {thread(1), thread(2), block(1, true), block(2, true)}}};
  for (const auto& [chunks, workers] : lists) {
    EXPECT_THAT(Interleavings(chunks, workers).outcomes(), testing::ElementsAre("each chunk once"))
        << chunks << " chunks, " << workers.size() << " workers";
  }
}

TEST(Interleavings, NoPartOfTheProtocolCanBeLeftOut) {
  for (const auto& [fault, outcome] : {std::pair(Fault::threads_do_not_look, "a chunk done twice"),
                                       {Fault::blocks_do_not_look, "a chunk done twice"},
                                       {Fault::no_verdict_is_posted, "a stall"},
                                       {Fault::threads_keep_all, "a chunk done twice"},
                                       {Fault::threads_leave_all, "a chunk lost"}}) {
    EXPECT_THAT(Interleavings(3, {thread(1), thread(2), block(2)}, fault).outcomes(),
                testing::Contains(outcome))
        << static_cast<int>(fault);
  }
}

}  // namespace
}  // namespace cohist::interleaving
