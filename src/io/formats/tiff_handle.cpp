#include "src/io/formats/tiff_handle.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>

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

tmsize_t TiffHandle::read(thandle_t self, void* bytes, tmsize_t count) {
  TiffHandle& handle = *static_cast<TiffHandle*>(self);
  tmsize_t done = 0;
  while (done < count) {
    const ssize_t got =
        pread(handle.file_.descriptor(), static_cast<char*>(bytes) + done,
              static_cast<std::size_t>(count - done), static_cast<off_t>(handle.position_));
    if (got <= 0) break;
    done += got;
    handle.position_ += static_cast<std::uint64_t>(got);
  }
  return done;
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
