#include "src/query/spool.hpp"

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <system_error>

#include "cohist/error.hpp"
#include "src/core/sample_values.hpp"

namespace cohist::query {
namespace {

// Each takes address space, if not memory.
constexpr std::size_t most_joined_blocks = 12;

std::string temporary_folder() {
  const char* const named = std::getenv("TMPDIR");  // NOLINT(concurrency-mt-unsafe): only read
  return named != nullptr && *named != 0 ? named : "/tmp";
}

/// Each array starts on a multiple of 8.
std::size_t bytes_in(const Array& array) {
  return (elements_in(array.shape) * size_of(array.type) + 7) / 8 * 8;
}

struct Dimension {
  std::uint64_t size;
  std::int64_t stride;
};

/// Returns the end of what it wrote.
// NOLINTNEXTLINE(misc-no-recursion): once for each dimension
std::byte* copy_dimensions(const std::byte* from, std::span<const Dimension> dimensions,
                           std::size_t element_bytes, std::byte* to) {
  const auto [size, stride] = dimensions.front();
  if (dimensions.size() > 1) {
    for (std::uint64_t index = 0; index < size; ++index, from += stride)
      to = copy_dimensions(from, dimensions.subspan(1), element_bytes, to);
    return to;
  }
  if (stride == static_cast<std::int64_t>(element_bytes))
    return std::copy_n(from, size * element_bytes, to);
  kernels::with_bits_of(element_bytes, [&, count = size, step = stride]<class Bits>(Bits) {
    for (std::uint64_t index = 0; index < count; ++index, from += step, to += sizeof(Bits))
      std::memcpy(to, from, sizeof(Bits));
  });
  return to;
}

/// Copies the elements side by side, in the order in which they lie, and gives the array the
/// strides of the copy.
void pack(Array& array, std::byte* to) {
  const std::vector<std::int64_t> strides = strides_of(array);
  std::vector<std::size_t> order(strides.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater{},
                           [&](std::size_t index) { return std::abs(strides[index]); });
  std::vector<Dimension> dimensions{{1, 0}};
  array.strides.resize(strides.size());
  std::uint64_t inner = elements_in(array.shape);
  if (inner == 0) return;
  for (const std::size_t index : order) {
    dimensions.push_back({array.shape[index], strides[index]});
    inner /= array.shape[index];
    array.strides[index] = static_cast<std::int64_t>(inner * size_of(array.type));
  }
  copy_dimensions(static_cast<const std::byte*>(array.data), dimensions, size_of(array.type), to);
}

/// All that two flat blocks must share to be joined. It is empty for any other.
std::vector<std::size_t> form_of(const Block& block) {
  const Records& records = block.records;
  std::vector form{block.channel, block.first_columns_masks, records.columns.size(),
                   records.keep.size(), records.skip.size()};
  bool is_flat = block.first_row.empty();
  for_each_array(records, [&](const Array& array) {
    is_flat = is_flat && array.shape.size() == 1 && array.strides.empty();
    form.insert(form.end(),
                {static_cast<std::size_t>(array.type), static_cast<std::size_t>(array.byte_order)});
  });
  return is_flat ? form : std::vector<std::size_t>();
}

}  // namespace

void Spool::add(const Block& block) {
  if (!is_whole()) return;
  std::size_t bytes = 0;
  for_each_array(block.records, [&](const Array& array) { bytes += bytes_in(array); });
  if (!makes_room(bytes) || (!file_ && joins(block))) return;
  Kept& kept = kept_.emplace_back(Kept{block, bytes});
  std::vector<std::byte>& memory = file_ ? buffer_ : kept.memory;
  memory.resize(std::max(memory.size(), bytes));
  std::byte* next = memory.data();
  for_each_array(kept.block.records, [&](Array& array) {
    pack(array, next);
    next += bytes_in(array);
  });
  if (file_ &&
      (std::fwrite(memory.data(), 1, bytes, file_.get()) != bytes || std::fflush(file_.get()) != 0))
    give_up(errno);
}

bool Spool::joins(const Block& block) {
  const std::vector form = form_of(block);
  auto joined =
      std::ranges::find(joined_, form, [](const Joined& own) { return form_of(own.block); });
  if (joined == joined_.end()) {
    if (form.empty() || joined_.size() == most_joined_blocks) return false;
    Joined added{block};
    try {
      for_each_array(added.block.records, [&](Array& array) {
        array.data = added.arrays.emplace_back(limits_.memory_bytes).data();
        array.shape = {0};
      });
    } catch (const std::bad_alloc&) {
      return false;
    }
    joined = joined_.insert(joined, std::move(added));
  }
  const std::uint64_t before = records_in(joined->block.records);
  auto to = joined->arrays.begin();
  for_each_array(block.records, [&](const Array& array) {
    const std::size_t size = size_of(array.type);
    std::copy_n(static_cast<const std::byte*>(array.data), array.shape.front() * size,
                to++->data() + before * size);
  });
  for_each_array(joined->block.records,
                 [&](Array& array) { array.shape.front() += records_in(block.records); });
  return true;
}

bool Spool::makes_room(std::size_t bytes) {
  bytes_ += bytes;
  const std::uint64_t needed = std::max(bytes_, limits_.expected_bytes);
  if (bytes_ > limits_.memory_bytes && limits_.part_of_disk > 0 && !file_) {
    std::string path = temporary_folder() + "/cohist-XXXXXX";
    const int descriptor = mkostemp(path.data(), O_CLOEXEC);
    if (descriptor < 0) {
      give_up(errno);
      return false;
    }
    unlink(path.c_str());
    file_.reset(fdopen(descriptor, "w+"));
    if (!file_) throw std::bad_alloc();
    // Writing past the process's limit on a file's size would end it with a signal.
    rlimit file_size{RLIM_INFINITY, RLIM_INFINITY};
    getrlimit(RLIMIT_FSIZE, &file_size);
    std::error_code unknown;
    const auto free =
        static_cast<double>(std::filesystem::space(temporary_folder(), unknown).available);
    most_bytes_ = std::min<std::uint64_t>(static_cast<std::uint64_t>(limits_.part_of_disk * free),
                                          file_size.rlim_cur);
  }
  if ((file_ ? needed : bytes_) > most_bytes_) give_up(ENOSPC);
  return is_whole();
}

void Spool::give_up(int error) {
  fault_ = temporary_folder() + " (" + std::generic_category().message(error) + ")";
  joined_.clear();
  kept_ = std::vector<Kept>();
  buffer_ = std::vector<std::byte>();
  file_.reset();
}

void Spool::replay(const TakeBlock& take) {
  for (Joined& joined : joined_) {
    const auto is_alike = [&](const auto& own) {
      return own.block.channel == joined.block.channel;
    };
    joined.block.is_all_of_channel =
        std::ranges::count_if(joined_, is_alike) == 1 && std::ranges::none_of(kept_, is_alike);
    take(joined.block);
  }
  bool is_readable = !file_ || std::fseek(file_.get(), 0, SEEK_SET) == 0;
  for (Kept& kept : kept_) {
    const bool is_in_file = kept.memory.size() < kept.bytes;
    is_readable = is_readable && (!is_in_file || std::fread(buffer_.data(), 1, kept.bytes,
                                                            file_.get()) == kept.bytes);
    if (!is_readable) throw Error("the copy of the input in TMPDIR cannot be read back");
    const std::byte* next = is_in_file ? buffer_.data() : kept.memory.data();
    for_each_array(kept.block.records, [&](Array& array) {
      array.data = next;
      next += bytes_in(array);
    });
    take(kept.block);
  }
}

}  // namespace cohist::query
