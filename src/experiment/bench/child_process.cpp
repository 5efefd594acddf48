#include "src/experiment/bench/child_process.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cohist/error.hpp"
#include "support/waiting.hpp"

namespace cohist::experiment::bench {

double time_own_program(std::vector<std::string> arguments) {
  std::string program = "/proc/self/exe";
  std::vector<char*> argv{program.data()};
  for (std::string& argument : arguments) argv.push_back(argument.data());
  argv.push_back(nullptr);
  posix_spawn_file_actions_t silence;
  posix_spawn_file_actions_init(&silence);
  posix_spawn_file_actions_addopen(&silence, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);

  const support::Stopwatch clock;
  pid_t child = 0;
  int status = -1;
  if (posix_spawn(&child, program.c_str(), &silence, nullptr, argv.data(), environ) == 0) {
    waitpid(child, &status, 0);
  }
  const double seconds = clock.seconds();
  posix_spawn_file_actions_destroy(&silence);
  if (status != 0) throw Error("could not time 'cohist " + arguments.front() + "'");
  return seconds;
}

}  // namespace cohist::experiment::bench
