// What the operating system gives the process.
#include <gmock/gmock.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/pages.hpp"

namespace cohist::support {
namespace {

TEST(Pages, OldKernelsAndWslLosePinsInAFork) {
  for (const char* release : {"4.18.0-553.el8", "5.4.0-150", "5.15.153.1-microsoft-standard-WSL2"})
    EXPECT_FALSE(keeps_pins_through_fork(release)) << release;
  for (const char* release : {"5.10.0-28-amd64", "5.14.0", "6.1.0", "10.0"})
    EXPECT_TRUE(keeps_pins_through_fork(release)) << release;
}

TEST(Pages, SharedOnesStayTheSamePagesInAParentAndItsChild) {
  const Pages pages(4 << 20, true);
  pages.data<int>()[0] = 7;
  if (fork() == 0) {
    pages.data<int>()[1] = pages.data<int>()[0] + 1;
    _exit(0);
  }
  wait(nullptr);
  EXPECT_EQ(pages.data<int>()[1], 8);
}

}  // namespace
}  // namespace cohist::support
