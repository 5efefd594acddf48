#pragma once

#include <tiffio.h>

#include <cstdarg>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "src/io/input_file.hpp"

namespace cohist::io {

inline constexpr std::uint32_t gdal_metadata_tag = 42112;
inline constexpr std::uint32_t gdal_no_data_tag = 42113;

/// Whether a description ends so, but for blanks.
[[nodiscard]] inline bool closes_with(std::string_view text, std::string_view ending) {
  return text.substr(0, text.find_last_not_of(" \t\r\n") + 1).ends_with(ending);
}

/// libtiff on an open file, at a position of its own, so that several can read side by side.
class TiffHandle {
 public:
  explicit TiffHandle(const InputFile& file);
  TiffHandle(const TiffHandle&) = delete;
  TiffHandle& operator=(const TiffHandle&) = delete;

  [[nodiscard]] TIFF* get() const { return tiff_.get(); }

  /// Throws what libtiff had to say, unless a call went `well` and made up no pixels.
  void check(bool well);

  /// The tag's value, or its default, or else `otherwise`.
  template <class Value>
  [[nodiscard]] Value field(std::uint32_t tag, Value otherwise = {}) const {
    TIFFGetFieldDefaulted(get(), tag, &otherwise);
    return otherwise;
  }

  /// The values of a tag that this libtiff may not know. They last until the directory changes.
  template <class Value>
  [[nodiscard]] std::span<const Value> values(std::uint32_t tag, TIFFDataType type) const {
    const auto [first, count] = find_values(tag, type);
    return {static_cast<const Value*>(first), count};
  }

  /// Empty if there is none. It lasts until the directory changes.
  [[nodiscard]] std::string_view text(std::uint32_t tag) const;

  /// How many values a tag has, if it may have any number of them.
  [[nodiscard]] std::size_t count_of(std::uint32_t tag) const;

  /// Whether the directory has a tag that places it on the earth.
  [[nodiscard]] bool is_geotiff() const;

  /// tifffile and Micro-Manager may write a second one, which libtiff drops.
  [[nodiscard]] std::vector<std::string> descriptions();

  /// The offset of the one that follows, or 0. libtiff does not follow a SubIFD reliably.
  [[nodiscard]] std::uint64_t next_directory();

  /// Makes the directory at this offset the present one.
  void turn_to(std::uint64_t directory);

  /// Throws unless the file has that many bytes there.
  void read_at(std::uint64_t offset, std::span<std::byte> bytes);

 private:
  [[nodiscard]] std::pair<const void*, std::size_t> find_values(std::uint32_t tag,
                                                                TIFFDataType type) const;
  [[nodiscard]] std::uint64_t number_in(std::span<const std::byte> bytes) const;
  [[nodiscard]] std::vector<std::byte> stored_entries();
  [[nodiscard]] std::size_t offset_bytes() const { return TIFFIsBigTIFF(get()) != 0 ? 8 : 4; }
  static tmsize_t read(thandle_t self, void* bytes, tmsize_t count);
  static toff_t seek(thandle_t self, toff_t offset, int whence);
  static int note_error(TIFF* tiff, void* self, const char* module, const char* format,
                        va_list values);
  static int note_warning(TIFF* tiff, void* self, const char* module, const char* format,
                          va_list values);

  const InputFile& file_;
  std::uint64_t position_ = 0;
  std::string cause_;
  bool made_up_pixels_ = false;
  std::unique_ptr<TIFF, void (*)(TIFF*)> tiff_{nullptr, TIFFClose};
};

}  // namespace cohist::io
