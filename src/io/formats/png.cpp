#include <png.h>

#include <cstring>
#include <utility>

#include "src/io/formats/escape.hpp"
#include "src/io/formats/formats.hpp"
#include "src/io/formats/side_files.hpp"

namespace cohist::io {
namespace {

class PngSource final : public Source {
 public:
  PngSource(File file, const ReadOptions& options) : file_(std::move(file)) {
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
    shape_ = {Shape::Kind::array, {height_, width_}};
    marks_ = marks_of(facts(), options, contents_, *this);
    if (is_animated_) note("it is an animation, and only its still image is counted");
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

  [[nodiscard]] ImageFacts facts() const {
    const std::size_t channels = contents_.channels.size();
    ImageFacts facts{width_, height_, std::vector<ImageFacts::Band>(channels)};
    if (channels % 2 == 0) facts.alpha = channels - 1;
    png_bytep opacities = nullptr;
    int entries = 0;
    png_color_16p clear = nullptr;
    if (png_get_tRNS(reader_.png, reader_.info, &opacities, &entries, &clear) == 0) return facts;
    if (png_get_color_type(reader_.png, reader_.info) == PNG_COLOR_TYPE_PALETTE) {
      for (int index = 0; index < entries; ++index) {
        if (opacities[index] == 0) facts.clear_indices.push_back(index);
      }
      return facts;
    }
    for (const Number value : channels == 1 ? std::vector{clear->gray}
                                            : std::vector{clear->red, clear->green, clear->blue})
      facts.clear_colour.push_back(value);
    return facts;
  }

  static void fail(png_structp png, png_const_charp cause) {
    static_cast<PngSource*>(png_get_error_ptr(png))->escape_.leave(cause);
  }

  static void read_bytes(png_structp png, png_bytep bytes, std::size_t count) {
    constexpr png_uint_32 animation_chunk = 0x6163544c;  // acTL
    PngSource& source = *static_cast<PngSource*>(png_get_io_ptr(png));
    if (png_get_io_chunk_type(png) == animation_chunk) source.is_animated_ = true;
    if (!source.copy_next(bytes, count)) png_error(png, "it ends too soon");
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

  [[nodiscard]] PixelRun run_of(bool interlaced, std::int64_t pass, std::int64_t row,
                                std::int64_t columns) const {
    const std::int64_t first =
        interlaced ? PNG_ROW_FROM_PASS_ROW(row, pass) * width_ + PNG_PASS_START_COL(pass)
                   : row * width_;
    return {static_cast<std::size_t>(columns), static_cast<std::uint64_t>(first),
            interlaced ? std::uint64_t{1} << PNG_PASS_COL_SHIFT(pass) : 1};
  }

  /// Each run says where it lies, so the passes of an interlaced image are never woven.
  void decode(Sink& sink) {
    std::vector<png_byte> row(row_bytes_);
    Marker marker(marks_);
    const bool interlaced =
        png_get_interlace_type(reader_.png, reader_.info) == PNG_INTERLACE_ADAM7;
    escape_.guard([&] { png_set_packing(reader_.png); });
    for (std::int64_t pass = 0; pass < (interlaced ? PNG_INTERLACE_ADAM7_PASSES : 1); ++pass) {
      const std::int64_t columns = interlaced ? PNG_PASS_COLS(std::int64_t{width_}, pass) : width_;
      const std::int64_t rows = interlaced ? PNG_PASS_ROWS(std::int64_t{height_}, pass) : height_;
      for (std::int64_t done = 0; columns > 0 && done < rows; ++done) {
        escape_.guard([&] { png_read_row(reader_.png, row.data(), nullptr); });
        marker.add_pixels(row.data(), run_of(interlaced, pass, done, columns), contents_, sink);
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
  Marks marks_;
  bool is_animated_ = false;
  bool handed_out_ = false;
};

}  // namespace

std::unique_ptr<Source> open_png(File file, const ReadOptions& options) {
  return std::make_unique<PngSource>(std::move(file), options);
}

}  // namespace cohist::io
