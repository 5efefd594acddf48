#include <png.h>

#include <cstring>
#include <utility>

#include "src/io/formats/escape.hpp"
#include "src/io/formats/formats.hpp"

namespace cohist::io {
namespace {

class PngSource final : public Source {
 public:
  explicit PngSource(File file) : file_(std::move(file)) {
    escape_.guard([&] {
      reader_.png = png_create_read_struct(PNG_LIBPNG_VER_STRING, this, fail,
                                           [](png_structp, png_const_charp) {});
      reader_.info = png_create_info_struct(reader_.png);
      if (reader_.info == nullptr) escape_.leave("libpng could not start");
      png_set_read_fn(reader_.png, this, read_bytes);
      png_set_user_limits(reader_.png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
      png_set_keep_unknown_chunks(reader_.png, PNG_HANDLE_CHUNK_NEVER, nullptr, -1);
      png_read_info(reader_.png, reader_.info);
    });
    width_ = png_get_image_width(reader_.png, reader_.info);
    height_ = png_get_image_height(reader_.png, reader_.info);
    const std::size_t channels = png_get_channels(reader_.png, reader_.info);
    const bool wide = png_get_bit_depth(reader_.png, reader_.info) == 16;
    row_bytes_ = width_ * channels * (wide ? 2 : 1);
    if (row_bytes_ > max_row_bytes) {
      throw Error(
          fmt::format("its header claims {} x {} pixels, and a row may have 64 MiB at most; it is "
                      "probably damaged",
                      width_, height_));
    }
    contents_ = {{wide ? SampleType::u16 : SampleType::u8, std::endian::big},
                 channel_names(channels < 3 ? 1 : 3, channels, channels % 2 == 0)};
    if (png_get_color_type(reader_.png, reader_.info) == PNG_COLOR_TYPE_PALETTE)
      contents_.fields.front().label = "palette index";
  }

  Piece next() override {
    if (std::exchange(handed_out_, true)) return {};
    return {[this](Sink& sink) { decode(sink); }, file_->size().value_or(0)};
  }

 private:
  struct Reader {
    png_structp png = nullptr;
    png_infop info = nullptr;

    ~Reader() { png_destroy_read_struct(&png, &info, nullptr); }
  };

  static void fail(png_structp png, png_const_charp cause) {
    static_cast<PngSource*>(png_get_error_ptr(png))->escape_.leave(cause);
  }

  static void read_bytes(png_structp png, png_bytep bytes, std::size_t count) {
    if (!static_cast<PngSource*>(png_get_io_ptr(png))->copy_next(bytes, count))
      png_error(png, "it ends too soon");
  }

  bool copy_next(png_bytep bytes, std::size_t count) noexcept {
    try {
      const std::string_view next = file_->peek(count);
      std::memcpy(bytes, next.data(), next.size());
      return file_->skip(next.size()) == count;
    } catch (const std::exception&) {
      return false;
    }
  }

  /// The order of pixels does not matter, so the passes of an interlaced image are never woven.
  void decode(Sink& sink) {
    std::vector<png_byte> row(row_bytes_);
    const bool interlaced =
        png_get_interlace_type(reader_.png, reader_.info) == PNG_INTERLACE_ADAM7;
    escape_.guard([&] { png_set_packing(reader_.png); });
    for (std::int64_t pass = 0; pass < (interlaced ? PNG_INTERLACE_ADAM7_PASSES : 1); ++pass) {
      const std::int64_t columns = interlaced ? PNG_PASS_COLS(std::int64_t{width_}, pass) : width_;
      const std::int64_t rows = interlaced ? PNG_PASS_ROWS(std::int64_t{height_}, pass) : height_;
      for (std::int64_t done = 0; columns > 0 && done < rows; ++done) {
        escape_.guard([&] { png_read_row(reader_.png, row.data(), nullptr); });
        sink.add_pixels(row.data(), static_cast<std::size_t>(columns), contents_);
      }
    }
    escape_.guard([&] { png_read_end(reader_.png, nullptr); });
  }

  File file_;
  Escape escape_{"PNG"};
  Reader reader_;
  std::uint32_t width_ = 0;
  std::uint32_t height_ = 0;
  std::size_t row_bytes_ = 0;
  bool handed_out_ = false;
};

}  // namespace

std::unique_ptr<Source> open_png(File file, const ReadOptions& /*options*/) {
  return std::make_unique<PngSource>(std::move(file));
}

}  // namespace cohist::io
