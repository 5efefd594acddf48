#include "src/io/piece_queue.hpp"

#include <algorithm>

namespace cohist::io {
namespace {

template <class Action>
std::exception_ptr thrown_by(const Action& action) {
  try {
    action();
    return nullptr;
  } catch (...) {
    return std::current_exception();
  }
}

}  // namespace

void PieceQueue::work(const Decode& decode) {
  Lock lock(mutex_);
  while (true) {
    const auto unwanted = slots_.lower_bound(end_);
    const auto idle =
        std::find_if(slots_.begin(), unwanted, [](auto& slot) { return slot.second.is_idle; });
    if (idle != unwanted) {
      take_piece(idle, decode, lock);
    } else if (opened_ < end_ && slots_.size() < most_open_) {
      open_next(lock);
    } else if (slots_.begin() != unwanted) {
      changed_.wait(lock);
    } else {
      return;
    }
  }
}

void PieceQueue::open_next(Lock& lock) {
  const std::size_t number = opened_++;
  Slot& own = slots_[number];
  lock.unlock();
  std::shared_ptr<OpenFile> open;
  const std::exception_ptr unopened = thrown_by([&] { open = steps_.open(number); });
  lock.lock();
  if (unopened) return keep({unopened, {number, 0}, nullptr});
  own.open = std::move(open);
  for (; admitted_ < std::min(opened_, end_) && slots_.at(admitted_).open; ++admitted_) {
    Slot& slot = slots_.at(admitted_);
    if (const std::exception_ptr refused = thrown_by([&] { steps_.admit(*slot.open); }))
      return keep({refused, {admitted_, 0}, slot.open});
    slot.is_idle = true;
    changed_.notify_one();
  }
}

void PieceQueue::take_piece(Slots::iterator slot, const Decode& decode, Lock& lock) {
  std::shared_ptr<OpenFile> open = slot->second.open;
  const std::pair place(slot->first, slot->second.pieces++);
  slot->second.is_idle = false;
  lock.unlock();
  const std::exception_ptr thrown = thrown_by([&] {
    const Piece piece = open->source->next();
    lock.lock();
    if (piece.decode) {
      ++open->unfinished;
      slot->second.is_idle = true;
    } else {
      slots_.erase(slot);
    }
    lock.unlock();
    if (piece.decode) {
      changed_.notify_one();
      decode(*open, piece);
    } else {
      changed_.notify_all();
    }
    if (--open->unfinished == 0) steps_.finish(*open);
  });
  if (!thrown) open.reset();  // closing a file takes time too
  lock.lock();
  if (thrown) keep({thrown, place, open});
}

void PieceQueue::keep(Fault fault) {
  end_ = std::min(end_, fault.place.first);
  if (!fault_ || fault.place < fault_->place) fault_ = std::move(fault);
  changed_.notify_all();
}

void PieceQueue::stop() {
  const std::lock_guard lock(mutex_);
  end_ = 0;
  changed_.notify_all();
}

std::optional<PieceQueue::Fault> PieceQueue::fault() {
  const std::lock_guard lock(mutex_);
  return fault_;
}

}  // namespace cohist::io
