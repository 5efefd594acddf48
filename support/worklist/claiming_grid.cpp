#include "support/worklist/claiming_grid.hpp"

#include <algorithm>
#include <utility>

#include "cohist/error.hpp"

namespace cohist::support {
namespace {

using Buffer = GridDevice::Buffer;

// Each logged block has 64 KiB of pinned memory for its log.
constexpr std::uint64_t max_logged_blocks = 132;

// Of a watchdog's time, blocks take new items for a quarter. One more wait may then take a half,
// which leaves a quarter for the last items.
constexpr std::uint64_t working_part = 4;
constexpr std::uint64_t waiting_part = 2;

// Among very many blocks, those that have work may never start before it is time to pause.
constexpr unsigned most_fruitless_launches = 8;

}  // namespace

WorklistMemory ClaimingGrid::begin() {
  constexpr std::size_t counter_words = counter_bytes / sizeof(std::uint64_t);
  if (state_ == nullptr) {
    counters_ = reserve<std::uint64_t>(Buffer::counters, managed_bytes / sizeof(std::uint64_t));
    mailbox_ = new (reserve<Mailbox>(Buffer::mailbox)) Mailbox;
    state_ = reserve<GridState>(Buffer::state);
  }
  if (!state_is_fresh_) device_.write(state_, &mailbox_->fresh_state, sizeof(GridState));
  state_is_fresh_ = true;
  mailbox_->notices = {};
  const std::uint64_t watchdog = device_.watchdog_nanoseconds();
  return {.front = counters_,
          .back = counters_ + counter_words,
          .single = counters_ + 2 * counter_words,
          .notices = &mailbox_->notices,
          .gpu_state = &state_->side,
          .gpu_end = End::remote_back,
          .gpu_patience = watchdog > 0 ? watchdog / waiting_part : usual_patience};
}

StagingRing::Header* ClaimingGrid::staging_headers() {
  mailbox_->staging = {};
  return mailbox_->staging.data();
}

void ClaimingGrid::start(const Side& side, const StagingRing& ring, bool traced, Launcher launch) {
  setup_ = {.grid = state_, .side = side, .ring = ring, .account = &mailbox_->account};
  if (ring.buffers != nullptr) {
    setup_.piece_items = ring.buffer_items;
  } else if (side.list.chunk_items() < setup_.piece_items) {
    setup_.piece_items -= setup_.piece_items % side.list.chunk_items();
  }
  if (traced) {
    const std::uint64_t count = std::min(side.workers, max_logged_blocks);
    setup_.logs = reserve<BlockLog>(Buffer::logs, count);
    setup_.log_count = static_cast<std::uint32_t>(count);
  }
  setup_.pause_after = device_.watchdog_nanoseconds() / working_part;
  may_pause_ = setup_.pause_after > 0;
  if (may_pause_) setup_.kept = reserve<BlockWorker>(Buffer::kept_workers, side.workers);
  launch_ = std::move(launch);
  items_done_ = fruitless_launches_ = 0;
  state_is_fresh_ = false;
  is_running_ = true;
  this->launch();
}

bool ClaimingGrid::poll() {
  if (may_pause_ && device_.is_idle()) {
    may_pause_ = mailbox_->account.paused;
    setup_.resumes = true;
    const std::uint64_t items = mailbox_->account.items;
    fruitless_launches_ = std::exchange(items_done_, items) == items ? fruitless_launches_ + 1 : 0;
    if (may_pause_ && fruitless_launches_ == most_fruitless_launches)
      throw DeviceError("so many blocks cannot all start within the watchdog's time; use fewer");
    if (may_pause_) launch();
  }
  return !may_pause_;
}

GridAccount ClaimingGrid::end() {
  const GridAccount account = mailbox_->account;
  if (account.stalled) throw DeviceError("GPU blocks gave up waiting for their input to be staged");
  is_running_ = false;
  state_is_fresh_ = account.ended;  // a caller's kernel may have left early
  return account;
}

void ClaimingGrid::abandon() noexcept {
  if (!std::exchange(is_running_, false)) return;
  try {
    device_.write(&state_->cancelled, &mailbox_->one, sizeof(std::uint64_t));
  } catch (const std::exception&) {  // NOLINT(*-empty-catch): a GPU that has failed runs nothing
  }
  device_.drain();
}

void ClaimingGrid::launch() {
  mailbox_->account = {};
  launch_(setup_);
}

}  // namespace cohist::support
