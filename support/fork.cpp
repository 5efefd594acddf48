#include "support/fork.hpp"

#include <pthread.h>

namespace cohist::support {
namespace {

constinit std::mutex mutex;
constinit unsigned fork_count = 0;

void begin_child() {
  ++fork_count;
  mutex.unlock();
}

[[maybe_unused]] const int registered =
    pthread_atfork([] { mutex.lock(); }, [] { mutex.unlock(); }, begin_child);

}  // namespace

unsigned forks() noexcept {
  return fork_count;
}

std::mutex& fork_mutex() noexcept {
  return mutex;
}

}  // namespace cohist::support
