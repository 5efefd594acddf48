#include "support/host.hpp"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <thread>

#include "support/portable.hpp"

namespace cohist::support {

namespace {

constexpr std::uint64_t no_quota = ~std::uint64_t{0};

/// In cores, rounded up. With no quota version 2 has "max", which fails to parse, and version 1 has
/// -1.
std::uint64_t quota_of(const std::string& group) {
  std::int64_t quota = 0;
  std::int64_t period = 0;
  const bool found = std::ifstream(group + "/cpu.max") >> quota >> period ||
                     (std::ifstream(group + "/cpu.cfs_quota_us") >> quota &&
                      std::ifstream(group + "/cpu.cfs_period_us") >> period);
  return found && quota > 0 && period > 0 ? static_cast<std::uint64_t>(divide_up(quota, period))
                                          : no_quota;
}

}  // namespace

std::uint64_t cpu_quota(const std::string& root) {
  std::uint64_t cores = no_quota;
  std::ifstream groups(root + "/proc/self/cgroup");
  // A line is ID:CONTROLLERS:PATH. Version 2 lists no controllers.
  for (std::string id, controllers, path; std::getline(groups, id, ':') &&
                                          std::getline(groups, controllers, ':') &&
                                          std::getline(groups, path);) {
    if (!controllers.empty() && ("," + controllers + ",").find(",cpu,") == std::string::npos)
      continue;
    const std::string mount =
        root + (controllers.empty() ? "/sys/fs/cgroup" : "/sys/fs/cgroup/cpu");
    // Any group above this one may set a quota. A container sees its own group at the mount.
    for (path += '/'; path.find('/') != std::string::npos;) {
      path.erase(path.rfind('/'));
      cores = std::min(cores, quota_of(mount + path));
    }
  }
  return cores;
}

unsigned usable_cores() {
  cpu_set_t allowed;
  const unsigned cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                             ? static_cast<unsigned>(CPU_COUNT(&allowed))
                             : std::thread::hardware_concurrency();
  return static_cast<unsigned>(std::clamp<std::uint64_t>(cores, 1, cpu_quota("")));
}

std::uint64_t physical_memory_bytes() {
  return static_cast<std::uint64_t>(sysconf(_SC_PHYS_PAGES)) *
         static_cast<std::uint64_t>(sysconf(_SC_PAGESIZE));
}

std::string cpu_name() {
  std::ifstream cpuinfo("/proc/cpuinfo");
  for (std::string line; std::getline(cpuinfo, line);) {
    const std::size_t colon = line.find(": ");
    if (line.starts_with("model name") && colon != std::string::npos) return line.substr(colon + 2);
  }
  return "unnamed CPU";
}

}  // namespace cohist::support
