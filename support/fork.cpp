#include "support/fork.hpp"

#include <pthread.h>

namespace cohist::support {
namespace {

constinit std::mutex mutex;
constinit unsigned count = 0;

void begin_child() {
  ++count;
  mutex.unlock();
}

[[maybe_unused]] const int registered =
    pthread_atfork([] { mutex.lock(); }, [] { mutex.unlock(); }, begin_child);

}  // namespace

unsigned forks() noexcept {
  return count;
}

std::mutex& fork_mutex() noexcept {
  return mutex;
}

}  // namespace cohist::support
