#include "src/io/formats/tiff_handle.hpp"

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstring>

#include "cohist/error.hpp"

namespace cohist::io {

TiffHandle::TiffHandle(const InputFile& file) : file_(file) {
  const std::unique_ptr<TIFFOpenOptions, void (*)(TIFFOpenOptions*)> options(TIFFOpenOptionsAlloc(),
                                                                             TIFFOpenOptionsFree);
  if (!options) throw std::bad_alloc();
  TIFFOpenOptionsSetErrorHandlerExtR(options.get(), note_error, this);
  TIFFOpenOptionsSetWarningHandlerExtR(options.get(), note_warning, this);
  // Nothing honest needs more than a strip as it is stored, or what a codec decodes at once.
  const std::uint64_t most_bytes = std::max(2 * file.size().value(), buffer_limit_bytes);
  TIFFOpenOptionsSetMaxSingleMemAlloc(options.get(), static_cast<tmsize_t>(most_bytes));
  // Without a mapping, and loading the strips' offsets as they are needed.
  tiff_.reset(TIFFClientOpenExt(
      "", "rmO", this, read, [](thandle_t, void*, tmsize_t) { return tmsize_t{-1}; }, seek,
      [](thandle_t) { return 0; },
      [](thandle_t self) {
        return toff_t{static_cast<TiffHandle*>(self)->file_.size().value_or(0)};
      },
      nullptr, nullptr, options.get()));
  check(tiff_ != nullptr);
}

void TiffHandle::check(bool well) {
  if (well && !made_up_pixels_) return cause_.clear();
  file_.check_size();
  throw Error("the TIFF file is damaged or truncated (" +
              (cause_.empty() ? "a part is missing" : cause_) + "); copy or save it again");
}

void TiffHandle::turn_to(std::uint64_t directory) {
  if (TIFFCurrentDirOffset(get()) != directory) check(TIFFSetSubDirectory(get(), directory) != 0);
}

void TiffHandle::read_at(std::uint64_t offset, std::span<std::byte> bytes) {
  position_ = offset;
  check(std::cmp_equal(read(this, bytes.data(), std::ssize(bytes)), bytes.size()));
}

std::pair<const void*, std::size_t> TiffHandle::find_values(std::uint32_t tag,
                                                            TIFFDataType type) const {
  const TIFFField* const field = TIFFFindField(get(), tag, TIFF_ANY);
  if (field == nullptr || TIFFFieldDataType(field) != type) return {};
  const char* first = nullptr;
  if (TIFFFieldPassCount(field) == 0) {
    if (type != TIFF_ASCII || TIFFGetField(get(), tag, &first) == 0) return {};
    return {first, std::strlen(first)};
  }
  std::uint32_t count = 0;  // some tags set only its low half
  TIFFGetField(get(), tag, &count, &first);
  return {first, count};
}

std::string_view TiffHandle::text(std::uint32_t tag) const {
  const std::span letters = values<char>(tag, TIFF_ASCII);
  return {letters.begin(), std::ranges::find(letters, 0)};
}

std::size_t TiffHandle::count_of(std::uint32_t tag) const {
  const TIFFField* const field = TIFFFindField(get(), tag, TIFF_ANY);
  return field == nullptr ? 0 : find_values(tag, TIFFFieldDataType(field)).second;
}

bool TiffHandle::is_geotiff() const {
  // The pixel scale, tie points, transformation, keys and rational polynomials.
  constexpr std::array tags{33550U, 33922U, 34264U, 34735U, 50844U};
  return std::ranges::any_of(tags, [&](std::uint32_t tag) { return count_of(tag) > 0; });
}

std::uint64_t TiffHandle::number_in(std::span<const std::byte> bytes) const {
  const bool is_big = TIFFIsBigEndian(get()) != 0;
  std::uint64_t number = 0;
  for (std::size_t at = 0; at < bytes.size(); ++at)
    number = number << 8 | std::to_integer<unsigned>(bytes[is_big ? at : bytes.size() - 1 - at]);
  return number;
}

/// An entry has a tag, a type, a count and an offset. The handle's position ends behind the last.
std::vector<std::byte> TiffHandle::stored_entries() {
  std::vector<std::byte> bytes(offset_bytes() == 8 ? 8 : 2);
  read_at(TIFFCurrentDirOffset(get()), bytes);
  bytes.resize(std::min<std::uint64_t>(number_in(bytes), 0xffff) * (4 + 2 * offset_bytes()));
  read_at(position_, bytes);
  return bytes;
}

std::vector<std::string> TiffHandle::descriptions() {
  constexpr std::uint64_t most_second_bytes = 64 << 20;
  std::vector<std::string> found;
  if (text(TIFFTAG_IMAGEDESCRIPTION).empty()) return found;
  found.emplace_back(text(TIFFTAG_IMAGEDESCRIPTION));
  const std::vector<std::byte> entries = stored_entries();
  const std::size_t size = offset_bytes();
  const std::uint64_t file_bytes = file_.size().value_or(0);
  bool is_first = true;
  for (std::span rest(entries); !rest.empty(); rest = rest.subspan(4 + 2 * size)) {
    if (number_in(rest.first(2)) != TIFFTAG_IMAGEDESCRIPTION || std::exchange(is_first, false))
      continue;
    const std::uint64_t length = number_in(rest.subspan(4, size));
    const std::uint64_t offset = number_in(rest.subspan(4 + size, size));
    if (length <= size || length > std::min(most_second_bytes, file_bytes) ||
        offset > file_bytes - length)
      break;
    std::string& second = found.emplace_back(length, '\0');
    read_at(offset, std::as_writable_bytes(std::span(second)));
    second.resize(std::strlen(second.c_str()));
    break;
  }
  return found;
}

std::uint64_t TiffHandle::next_directory() {
  if (TIFFLastDirectory(get()) != 0) return 0;
  std::vector<std::byte> bytes = stored_entries();
  bytes.resize(offset_bytes());
  read_at(position_, bytes);
  return number_in(bytes);
}

tmsize_t TiffHandle::read(thandle_t self, void* bytes, tmsize_t count) {
  TiffHandle& handle = *static_cast<TiffHandle*>(self);
  try {
    const std::size_t got = handle.file_.read_at(
        handle.position_, {static_cast<char*>(bytes), static_cast<std::size_t>(count)});
    handle.position_ += got;
    return static_cast<tmsize_t>(got);
  } catch (const Error&) {
    return 0;  // no exception may cross libtiff, so check() reports the short read
  }
}

toff_t TiffHandle::seek(thandle_t self, toff_t offset, int whence) {
  TiffHandle& handle = *static_cast<TiffHandle*>(self);
  if (whence == SEEK_CUR) offset += handle.position_;
  if (whence == SEEK_END) offset += handle.file_.size().value_or(0);
  return handle.position_ = offset;
}

int TiffHandle::note_error(TIFF* /*tiff*/, void* self, const char* /*module*/, const char* format,
                           va_list values) {
  std::array<char, 200> text{};
  std::vsnprintf(text.data(), text.size(), format, values);
  std::string& cause = static_cast<TiffHandle*>(self)->cause_;
  if (cause.empty()) cause = text.data();
  std::ranges::replace(cause, '\n', ' ');
  return 1;
}

int TiffHandle::note_warning(TIFF* tiff, void* self, const char* module, const char* format,
                             va_list values) {
  // The JPEG and fax codecs only warn when they fill in for damage.
  const std::string_view origin = module != nullptr ? module : "";
  if (origin != "JPEGLib" && !origin.starts_with("Fax")) return 1;
  static_cast<TiffHandle*>(self)->made_up_pixels_ = true;
  return note_error(tiff, self, module, format, values);
}

}  // namespace cohist::io
