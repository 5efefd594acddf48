#include "src/io/mapping.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <mutex>
#include <system_error>
#include <utility>

#include "cohist/error.hpp"

namespace cohist::io {
namespace {

const auto page_bytes = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));

// Linux cuts a request down to the device's read-ahead size, which may be this small.
constexpr std::size_t read_ahead_step = 128 << 10;

// Mapping and unmapping hold up all threads of the process, so less than this is copied.
constexpr std::size_t least_mapped_bytes = 256 << 10;

std::atomic<bool> lost_pages = false;

/// Lets whichever thread met the hole run on, so that the run can end in an ordinary error.
void fill_hole(int /*signal*/, siginfo_t* fault, void* /*context*/) {
  auto* const address = static_cast<std::byte*>(fault->si_addr);
  void* const page = address - reinterpret_cast<std::uintptr_t>(address) % page_bytes;
  lost_pages = true;
  if (fault->si_code != BUS_ADRERR ||
      mmap(page, page_bytes, PROT_READ, MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) ==
          MAP_FAILED) {
    std::signal(SIGBUS, SIG_DFL);
    std::raise(SIGBUS);
  }
}

void catch_holes() {
  struct sigaction action {};
  action.sa_sigaction = fill_hole;
  action.sa_flags = SA_SIGINFO;
  sigaction(SIGBUS, &action, nullptr);
}

}  // namespace

Mapping::Mapping(const InputFile& file, std::uint64_t offset, std::size_t bytes)
    : file_(file), first_page_(offset - offset % page_bytes), lead_(offset % page_bytes) {
  if (bytes < least_mapped_bytes) {
    copy_.resize(lead_ + bytes);
    pages_ = copy_;
    const ssize_t got =
        pread(file.descriptor(), copy_.data() + lead_, bytes, static_cast<off_t>(offset));
    if (std::cmp_equal(got, bytes)) return;
    copy_.clear();  // the mapping meets the same fault, and check() names it
  }
  static std::once_flag once;
  std::call_once(once, catch_holes);
  void* const start = mmap(nullptr, lead_ + bytes, PROT_READ, MAP_SHARED, file.descriptor(),
                           static_cast<off_t>(first_page_));
  if (start == MAP_FAILED) throw Error(std::generic_category().message(errno));
  pages_ = {static_cast<std::byte*>(start), lead_ + bytes};
}

Mapping::~Mapping() {
  if (copy_.empty()) munmap(pages_.data(), pages_.size());
}

void Mapping::read_ahead() const {
  if (!copy_.empty()) return;
  unsigned char resident = 0;
  const std::size_t middle = pages_.size() / 2 / page_bytes * page_bytes;
  if (mincore(&pages_[middle], 1, &resident) == 0 && (resident & 1) != 0) return;
  for (std::size_t done = 0; done < pages_.size(); done += read_ahead_step) {
    readahead(file_.descriptor(), static_cast<off_t>(first_page_ + done), read_ahead_step);
  }
}

void Mapping::check() const {
  file_.check_size();
  if (lost_pages)
    throw Error("part of the input could not be read: a file shrank, or the disk failed");
}

}  // namespace cohist::io
