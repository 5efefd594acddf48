#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <exception>
#include <new>

#include "cohist/error.hpp"
#include "src/cli/arguments.hpp"
#include "src/cli/console.hpp"
#include "src/io/output.hpp"

namespace {

constexpr int failed = 1;
constexpr int wrong_usage = 2;

// Leaving at once is prompt even in the middle of a driver call, and the driver stops the GPU.
void leave(int signal) {
  cohist::io::discard_drafts();
  _exit(128 + signal);
}

void die(int signal) {
  cohist::io::discard_drafts();
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

void discard_drafts_on_signals() {
  std::signal(SIGINT, leave);
  std::signal(SIGTERM, leave);
  std::signal(SIGXFSZ, SIG_IGN);  // the write then fails, with a message
  for (const int signal :
       {SIGHUP, SIGQUIT, SIGABRT, SIGSEGV, SIGPIPE, SIGALRM, SIGUSR1, SIGUSR2, SIGXCPU}) {
    // What nohup or a debugging tool has set stays.
    struct sigaction before {};
    if (sigaction(signal, nullptr, &before) == 0 && before.sa_handler == SIG_DFL)
      std::signal(signal, die);
  }
}

/// Otherwise the next file to be opened would take a closed stream's number, and get its text. Each
/// is opened the wrong way round, so that using it still fails.
void occupy_closed_streams() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(stream, F_GETFD) < 0) open("/dev/null", stream == STDIN_FILENO ? O_WRONLY : O_RDONLY);
  }
}

}  // namespace

int main(int argc, char** argv) {
  using cohist::cli::say;
  occupy_closed_streams();
  discard_drafts_on_signals();
  try {
    return cohist::cli::parse_arguments(argc, argv)();
  } catch (const cohist::InvalidArgument& error) {
    say(error.what());
    return wrong_usage;
  } catch (const std::bad_alloc&) {
    say("out of memory");
  } catch (const std::exception& error) {
    say(error.what());
  }
  return failed;
}
