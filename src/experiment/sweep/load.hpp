#pragma once

#include <sys/types.h>

#include <vector>

namespace cohist::experiment::sweep {

/// Other processes, each of which keeps a core busy. They end when this process does.
class Load {
 public:
  Load() = default;
  ~Load() { stop_beyond(0); }
  Load(const Load&) = delete;
  Load& operator=(const Load&) = delete;

  /// Leaves so many running. Throws Error if they cannot be started.
  void set(std::size_t processes);

  /// Returns once all have stopped.
  void pause();
  void resume();
  [[nodiscard]] bool is_paused() const { return is_paused_; }

 private:
  void stop_beyond(std::size_t processes) noexcept;

  std::vector<pid_t> children_;
  bool is_paused_ = false;
};

}  // namespace cohist::experiment::sweep
