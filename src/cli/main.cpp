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

}  // namespace

int main(int argc, char** argv) {
  using cohist::cli::say;
  std::signal(SIGINT, leave);
  std::signal(SIGTERM, leave);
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
