// The protocol of the worklist: who gets which chunk.
#pragma once

#include <cstdint>

#include "support/portable.hpp"
#include "support/worklist/patience.hpp"

namespace cohist::support {

struct Range {
  std::uint64_t begin = 0;
  std::uint64_t end = 0;

  [[nodiscard]] COHIST_PORTABLE std::uint64_t size() const { return end - begin; }
  [[nodiscard]] COHIST_PORTABLE bool empty() const { return end == begin; }

  bool operator==(const Range&) const = default;
};

/// How the protocol touches what workers share. A test puts its own in place of this.
struct SharedAccess {
  using SideWord = SideAtomic;
  using Wait = Patience;

  COHIST_PORTABLE static std::uint64_t add(std::uint64_t& counter, std::uint64_t amount) {
    return system_fetch_add(counter, amount);
  }

  /// Sequentially consistent with add(), on both processors.
  COHIST_PORTABLE static std::uint64_t look(std::uint64_t& counter) {
#ifdef __CUDA_ARCH__
    __threadfence_system();
    return system_load(counter);
#else
    return SystemRef(counter).load(Order::seq_cst);
#endif
  }

  COHIST_PORTABLE static std::uint64_t read(std::uint64_t& word) {
    return system_load(word);
  }
  COHIST_PORTABLE static void post(std::uint64_t& word, std::uint64_t value) {
    system_store(word, value);
  }
};

/// What the workers at the back share, in their own side's memory. All zero bytes is fresh.
template <class Access = SharedAccess>
struct BackQueue {
  typename Access::SideWord asked;       ///< the chunks that they have asked for
  typename Access::SideWord granted;     ///< the last verdict, and whether a claim is under way
  typename Access::SideWord front_seen;  ///< what the last claim saw of the front's counter
};

/// A list of chunks that CPU threads claim from the front, and the GPU's workers from the back:
///
///     threads: fetch_add(front) -->                <-- atomicAdd_system(back): blocks
///     [ ][ ][ ][ ][ ][ ][ ][ ][ ][ ][ ][ ][ ][ ][ ][ ][ ][ ][ ][ ][ ][ ][ ][ ][ ][ ][ ]
///
/// Over PCIe a side must own a managed page to add to it, and taking it costs a page fault. Reading
/// does not. So each side adds only to a counter of its own, and only reads the other's.
///
/// 1. A worker adds to its side's counter, and then looks at the other counter.
/// 2. A block keeps the chunks that no thread had claimed when it looked. It posts its *verdict*:
///    how many chunks the back has kept so far, and whether the ends have `met`. Once they have,
///    the back claims no more.
/// 3. A thread keeps the chunks that no block had claimed when it looked. If it has others, it
///    waits for the verdict on them, and keeps those that the back has not kept.
///
/// The link serves one atomic addition at a time, so blocks that want chunks at the same moment
/// share one. Each takes its place in the BackQueue, and whichever finds no claim under way makes
/// steps 1 and 2 for all that have asked. So verdicts come one after another, and only grow. A
/// side that has a list to itself, as under a static alpha, has nothing to settle with the other.
///
/// No chunk is done twice. Each counter gives a chunk to one worker of its side. If a thread and a
/// block both have it, then both added before they looked, in one order that all agree on, so the
/// later of the two saw the other (Dekker's argument). If that was the block, it left the chunk.
/// If it was the thread, it obeyed the verdict.
///
/// No chunk is lost. The back leaves only chunks that threads had claimed, and a thread leaves only
/// chunks that a verdict says are kept. A claim is empty only when all chunks have been claimed.
///
/// Nobody waits in a circle. Threads and blocks wait only for the claim that is under way, and the
/// block that makes it waits for nobody. A worker that runs out of patience keeps nothing, which
/// the run's final check turns into an error.
template <class Access = SharedAccess>
struct TwoEnds {
  /// Takes up to `wanted` chunks that nobody else will get.
  [[nodiscard]] COHIST_PORTABLE Range claim_front(std::uint64_t wanted) const {
    const std::uint64_t begin = lesser(Access::add(*front, wanted), chunks);
    const std::uint64_t end = lesser(begin + wanted, chunks);
    if (back == nullptr || begin == end) return {begin, end};
    const std::uint64_t by_back = Access::look(*back) - back_zero;
    if (end <= chunks - by_back) return {begin, end};
    typename Access::Wait wait(patience);
    COHIST_NO_UNROLL
    do {
      if (const std::uint64_t posted = Access::read(*verdict); posted >= by_back)
        return {begin, greater(begin, lesser(end, chunks - kept(posted)))};
    } while (wait.nap());
    return {};
  }

  /// The same from the other end. Within this, chunks are counted from the back.
  [[nodiscard]] COHIST_PORTABLE Range claim_back(std::uint64_t wanted) const {
    const std::uint64_t begin = lesser(queue->asked.fetch_add(wanted), chunks);
    const std::uint64_t end = lesser(begin + wanted, chunks);
    if (front == nullptr || begin == end) return {chunks - end, chunks - begin};
    typename Access::Wait wait(patience);
    COHIST_NO_UNROLL
    do {
      std::uint64_t granted = queue->granted.peek();
      if (granted < end && queue->granted.replace(granted, granted | under_way))
        granted = claim_for_all(granted);
      if ((granted & ~under_way) >= end)
        return {chunks - greater(begin, lesser(end, kept(granted))), chunks - begin};
    } while (wait.nap());
    return {};
  }

  // The gap between the ends, as each sees it. Others may be closing it meanwhile.

  [[nodiscard]] COHIST_PORTABLE std::uint64_t left_at_front() const {
    std::uint64_t claimed = Access::read(*front);
    if (back != nullptr) claimed += Access::read(*back) - back_zero;
    return chunks - lesser(claimed, chunks);
  }

  [[nodiscard]] COHIST_PORTABLE std::uint64_t left_at_back() const {
    std::uint64_t claimed = queue->asked.peek();
    if (front != nullptr) claimed += Access::read(*front);
    return chunks - lesser(claimed, chunks);
  }

  /// With the front where the back's last claim saw it, which takes no trip across the link.
  [[nodiscard]] COHIST_PORTABLE std::uint64_t left_lately_at_back() const {
    return chunks - lesser(queue->asked.peek() + queue->front_seen.peek(), chunks);
  }

  std::uint64_t chunks = 0;
  std::uint64_t* front = nullptr;  ///< null if nobody claims there
  std::uint64_t* back = nullptr;   ///< likewise
  std::uint64_t back_zero = 0;     ///< what `back` held at first: clearing it would take its page
  std::uint64_t* verdict = nullptr;
  BackQueue<Access>* queue = nullptr;
  std::uint64_t patience = usual_patience;

 private:
  // Above any number of chunks, so a verdict with `met` answers every claim.
  static constexpr std::uint64_t met = std::uint64_t{1} << 63;
  static constexpr std::uint64_t under_way = std::uint64_t{1} << 62;

  COHIST_PORTABLE static std::uint64_t kept(std::uint64_t word) {
    return word & ~(met | under_way);
  }

  /// Returns the new verdict.
  [[nodiscard]] COHIST_PORTABLE std::uint64_t claim_for_all(std::uint64_t granted) const {
    std::uint64_t claimed = lesser(queue->asked.peek(), chunks);
    Access::add(*back, claimed - granted);
    const std::uint64_t by_front = lesser(Access::look(*front), chunks);
    if (claimed + by_front > chunks) claimed = greater(granted, chunks - by_front) | met;
    queue->front_seen.set(by_front);
    queue->granted.set(claimed | under_way);  // the others need not wait for the post
    Access::post(*verdict, claimed);
    queue->granted.store(claimed);
    return claimed;
  }
};

}  // namespace cohist::support
