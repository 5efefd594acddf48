// libFuzzer's entry to the parsers that are cohist's own: .npy, PNM, tables and their numbers. Any
// input may be refused with an Error, and nothing else may happen.
#include <sys/mman.h>
#include <unistd.h>

#include <bit>
#include <cmath>
#include <cstdlib>
#include <string>
#include <utility>

#include "cohist/error.hpp"
#include "src/io/group_keys.hpp"
#include "src/io/reader.hpp"
#include "src/io/table/cell.hpp"
#include "tests/harness/table_rows.hpp"

namespace {

using namespace cohist;  // NOLINT(*-using-namespace)

/// Where a number has no comma, it is what the C library reads.
void check_number(const std::string& text) {
  for (const io::Notation notation : {io::Notation{'.'}, {'.', true}, {','}, {',', true}}) {
    const io::Cell cell = io::parse_cell(text, notation);
    const std::optional quick = io::parse_short(text, notation.decimal_mark);
    if (quick && (cell.kind != io::Cell::Kind::real ||
                  std::bit_cast<std::uint64_t>(*quick) != std::bit_cast<std::uint64_t>(cell.value)))
      std::abort();
    const bool plain = text.find_first_not_of("0123456789.+-eE") == std::string::npos;
    if (!cell.is_number() || !plain || notation.decimal_mark != '.') continue;
    if (cell.value != std::strtod(text.c_str(), nullptr)) std::abort();
  }
}

void read_file(const std::string& bytes, const io::ReadOptions& options) {
  static const int file = memfd_create("input", 0);
  if (ftruncate(file, 0) != 0 ||
      std::cmp_not_equal(pwrite(file, bytes.data(), bytes.size(), 0), bytes.size()))
    std::abort();
  try {
    std::uint64_t samples = 0;
    io::Reader({"/proc/self/fd/" + std::to_string(file)}, options)
        .read(1, [&](const io::Block& block) {
          samples += block.missing + (block.columns.empty() ? 0 : block.columns.front().count);
        });
    if (samples > bytes.size()) std::abort();
  } catch (const Error&) {
    return;
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string bytes(data, data + size);
  for (const char* others : {"II", "MM", "\xff\xd8", "\x89P"}) {
    if (bytes.starts_with(others)) return -1;
  }
  check_number(bytes);
  for (const char separator : {',', ' ', '\t', '\0'}) {
    if (!test::scanners_agree(bytes + bytes + std::string(64, '\n'), {separator}, 1 + size % 3))
      std::abort();
  }
  read_file(bytes, {});
  read_file(bytes, {.group_by = {size % 2 == 0 ? "a" : "1"},
                    .keys = std::make_shared<io::GroupKeys>(),
                    .measures_columns = true});
  read_file(bytes, {.columns = {size % 2 == 0 ? "b" : "2"}});
  read_file(bytes, {.columns = {"1", "b"}, .weights = size % 2 == 0 ? "a" : "2"});
  read_file(bytes, {.columns = {"1"},
                    .header = size % 3,
                    .skip_rows = size % 2,
                    .skip_footer = size % 5,
                    .comment = "#",
                    .missing = {"-1", "x"}});
  return 0;
}
