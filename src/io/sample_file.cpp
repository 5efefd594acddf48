#include "src/io/sample_file.hpp"

#include <fmt/format.h>

#include "src/io/file_error.hpp"
#include "src/io/npy.hpp"

namespace cohist::io {
namespace {

Samples npy_samples(std::span<const std::byte> file, const RawLayout& raw) {
  const NpyLayout layout = parse_npy(file);
  if (raw.data_type && raw.data_type->name() != layout.data_type.name()) {
    throw Error(fmt::format(
        "its .npy header says {}, not {}; leave out --dtype, or add --offset to ignore the header",
        layout.data_type.name(), raw.data_type->name()));
  }
  return {file.data() + layout.data_offset, layout.samples, layout.data_type.type,
          layout.data_type.byte_order};
}

Samples raw_samples(std::span<const std::byte> file, const RawLayout& raw) {
  if (!raw.data_type) {
    throw Error("not a .npy file; if it is headerless samples, give their type with --dtype");
  }
  const std::uint64_t offset = raw.offset.value_or(0);
  if (offset > file.size()) {
    throw Error(fmt::format("--offset {} is past the end of its {} bytes", offset, file.size()));
  }
  const std::span data = file.subspan(offset);
  const std::size_t sample_bytes = size_of(raw.data_type->type);
  if (data.size() % sample_bytes != 0) {
    throw Error(
        fmt::format("it ends inside a sample: {} bytes are not whole {}-byte samples; check "
                    "--dtype and --offset",
                    data.size(), sample_bytes));
  }
  return {data.data(), data.size() / sample_bytes, raw.data_type->type, raw.data_type->byte_order};
}

}  // namespace

SampleFile::SampleFile(const std::string& path, const RawLayout& raw) : file_(path) {
  try {
    samples_ = is_npy(file_.bytes()) && !raw.offset ? npy_samples(file_.bytes(), raw)
                                                    : raw_samples(file_.bytes(), raw);
  } catch (const Error& error) {
    throw FileError(path, error.what());
  }
}

}  // namespace cohist::io
