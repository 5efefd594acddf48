// What the operating system gives the process.
#include <gmock/gmock.h>
#include <sys/wait.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <map>

#include "support/host.hpp"
#include "support/pages.hpp"

namespace cohist::support {
namespace {

std::uint64_t quota_among(const std::map<std::string, std::string>& files) {
  const std::filesystem::path root = testing::TempDir() + "cohist-" + std::to_string(getpid());
  for (const auto& [name, text] : files) {
    std::filesystem::create_directories((root / name).parent_path());
    std::ofstream(root / name) << text;
  }
  const std::uint64_t quota = cpu_quota(root);
  std::filesystem::remove_all(root);
  return quota;
}

TEST(Host, TheLeastQuotaAboveANestedGroupHolds) {
  EXPECT_EQ(quota_among({{"proc/self/cgroup", "0::/jobs/7/step\n"},
                         {"sys/fs/cgroup/cpu.max", "800000 100000\n"},
                         {"sys/fs/cgroup/jobs/7/cpu.max", "250000 100000\n"},
                         {"sys/fs/cgroup/jobs/7/step/cpu.max", "max 100000\n"}}),
            3);
}

TEST(Host, AQuotaOfVersionOneHoldsInAContainer) {
  std::map<std::string, std::string> files{
      {"proc/self/cgroup", "5:cpuset:/other\n4:cpu,cpuacct:/docker/1f\n"},
      {"sys/fs/cgroup/cpu/cpu.cfs_quota_us", "200000\n"},
      {"sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n"}};
  EXPECT_EQ(quota_among(files), 2);
  files["sys/fs/cgroup/cpu/cpu.cfs_quota_us"] = "-1\n";
  EXPECT_GT(quota_among(files), 1 << 20);
}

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
