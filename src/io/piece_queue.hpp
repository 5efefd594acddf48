#pragma once

#include <atomic>
#include <condition_variable>
#include <exception>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>

#include "src/io/matcher.hpp"
#include "src/io/pixel_order.hpp"

namespace cohist::io {

struct OpenFile {
  OpenFile(std::size_t place, ReadOptions asked) : number(place), options(std::move(asked)) {}

  std::size_t number;  ///< among the files, from 0
  ReadOptions options;
  File file;
  std::unique_ptr<Source> source;
  ChannelChoice choice;
  std::optional<PixelOrder> order;            ///< if there are labels
  std::atomic<std::uint64_t> unfinished = 1;  ///< its pieces, and one more until all are cut
};

/// Deals the pieces of several files to threads. One thread at a time cuts a file, and a thread
/// that would have to wait for that opens the next file instead.
class PieceQueue {
 public:
  struct Steps {
    std::function<std::shared_ptr<OpenFile>(std::size_t number)> open;
    std::function<void(OpenFile&)> admit;   ///< for one file at a time, in their order
    std::function<void(OpenFile&)> finish;  ///< after all its pieces were decoded
  };
  using Decode = std::function<void(OpenFile&, const Piece&)>;

  /// The first in the order of the files and their pieces.
  struct Fault {
    std::exception_ptr thrown;
    std::pair<std::size_t, std::uint64_t> place;  ///< the file's number and the piece's
    std::shared_ptr<OpenFile> open;               ///< if it could be opened
  };

  PieceQueue(std::size_t files, std::size_t most_open, Steps steps)
      : steps_(std::move(steps)), most_open_(most_open), end_(files) {}

  /// For each thread. Returns when no piece is left that lies before any fault.
  void work(const Decode& decode);

  /// Deals no more pieces.
  void stop();

  [[nodiscard]] std::optional<Fault> fault();

 private:
  struct Slot {
    std::shared_ptr<OpenFile> open;  // null while it is being opened
    bool is_idle = false;
    std::uint64_t pieces = 0;
  };
  using Slots = std::map<std::size_t, Slot>;
  using Lock = std::unique_lock<std::mutex>;

  void open_next(Lock& lock);
  void take_piece(Slots::iterator slot, const Decode& decode, Lock& lock);
  void keep(Fault fault);

  Steps steps_;
  std::size_t most_open_;
  std::mutex mutex_;
  std::condition_variable changed_;
  Slots slots_;  // of the files that are not yet cut to their ends
  std::size_t opened_ = 0;
  std::size_t admitted_ = 0;
  std::size_t end_;  // files from this one on are not wanted
  std::optional<Fault> fault_;
};

}  // namespace cohist::io
