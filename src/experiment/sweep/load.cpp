#include "src/experiment/sweep/load.hpp"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>
#include <string>
#include <thread>

#include "cohist/error.hpp"

namespace cohist::experiment::sweep {

void Load::set(std::size_t processes) {
  stop_beyond(processes);
  if (children_.size() == processes) return;
  // A shell, because forking this process would copy the mappings of gigabytes of input.
  std::string shell = "/bin/sh";
  std::string flag = "-c";
  std::string loop = "while kill -0 " + std::to_string(getpid()) + "; do :; done >&- 2>&-";
  const std::array<char*, 4> arguments{shell.data(), flag.data(), loop.data(), nullptr};
  children_.reserve(processes);
  while (children_.size() < processes) {
    pid_t child = 0;
    const int error =
        posix_spawn(&child, shell.c_str(), nullptr, nullptr, arguments.data(), environ);
    if (error != 0) throw Error(std::string("could not start the load: ") + std::strerror(error));
    children_.push_back(child);
  }
  std::this_thread::sleep_for(std::chrono::milliseconds(20));  // for the scheduler to spread them
}

void Load::stop_beyond(std::size_t processes) noexcept {
  for (; children_.size() > processes; children_.pop_back()) {
    kill(children_.back(), SIGKILL);
    waitpid(children_.back(), nullptr, 0);
  }
}

}  // namespace cohist::experiment::sweep
