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

  /// Throws Error if they cannot be started.
  void set(std::size_t processes);

 private:
  void stop_beyond(std::size_t processes) noexcept;

  std::vector<pid_t> children_;
};

}  // namespace cohist::experiment::sweep
