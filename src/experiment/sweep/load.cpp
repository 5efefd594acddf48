#include "src/experiment/sweep/load.hpp"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>
#include <string>
#include <thread>
#include <utility>

#include "cohist/error.hpp"

namespace cohist::experiment::sweep {

void Load::set(std::size_t processes) {
  stop_beyond(processes);
  resume();
  if (children_.size() == processes) return;
  // A shell, because forking this process would copy the mappings of gigabytes of input.
  std::string shell = "/bin/sh";
  std::string flag = "-c";
  std::string loop = "while kill -0 " + std::to_string(getpid()) + "; do :; done >&- 2>&-";
  const std::array<char*, 4> arguments{shell.data(), flag.data(), loop.data(), nullptr};
  children_.reserve(processes);
  while (children_.size() < processes) {
    // In a process group of its own, even a paused child is ended by the system once it is
    // orphaned.
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
    pid_t child = 0;
    const int error =
        posix_spawn(&child, shell.c_str(), nullptr, &attributes, arguments.data(), environ);
    posix_spawnattr_destroy(&attributes);
    if (error != 0) throw Error(std::string("could not start the load: ") + std::strerror(error));
    children_.push_back(child);
  }
  std::this_thread::sleep_for(std::chrono::milliseconds(20));  // for the scheduler to spread them
}

void Load::pause() {
  if (std::exchange(is_paused_, true)) return;
  for (const pid_t child : children_) kill(child, SIGSTOP);
  for (const pid_t child : children_) {
    siginfo_t ignored;
    waitid(P_PID, static_cast<id_t>(child), &ignored, WSTOPPED | WEXITED | WNOWAIT);
  }
}

void Load::resume() {
  if (!std::exchange(is_paused_, false)) return;
  for (const pid_t child : children_) kill(child, SIGCONT);
}

void Load::stop_beyond(std::size_t processes) noexcept {
  for (; children_.size() > processes; children_.pop_back()) {
    kill(children_.back(), SIGKILL);
    waitpid(children_.back(), nullptr, 0);
  }
}

}  // namespace cohist::experiment::sweep
