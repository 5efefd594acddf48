// What a child of fork() needs to know: it has none of its parent's threads, and no use of CUDA if
// the parent had.
#pragma once

#include <mutex>

namespace cohist::support {

/// How many forks lie between this process and the one that loaded the library.
[[nodiscard]] unsigned forks() noexcept;

/// A fork waits for this, so a child never inherits a lock that was taken under it.
[[nodiscard]] std::mutex& fork_mutex() noexcept;

}  // namespace cohist::support
