// Each of these needs the one before it.
// clang-format off
#include <cstdio>
#include <jpeglib.h>
#include <jerror.h>
// clang-format on

#include <algorithm>
#include <functional>
#include <utility>

#include "src/io/formats/escape.hpp"
#include "src/io/formats/formats.hpp"
#include "src/io/mapping.hpp"

namespace cohist::io {
namespace {

// A progressive image is held whole, at two bytes a sample.
constexpr long max_decoder_bytes = 2L << 30;

// Huffman coding spends a bit or more on each block of 64 pixels.
constexpr std::uint64_t max_pixels_per_byte = 512;

class JpegSource final : public Source {
 public:
  explicit JpegSource(File file)
      : file_(std::move(file)), mapping_(*file_, 0, file_->size().value()) {
    jpeg_decompress_struct& jpeg = decoder_.jpeg;
    jpeg.err = jpeg_std_error(&errors_);
    errors_.error_exit = fail;
    errors_.emit_message = warn;
    jpeg.client_data = this;
    escape_.guard([&] {
      jpeg_create_decompress(&jpeg);
      jpeg.mem->max_memory_to_use = max_decoder_bytes;
      jpeg_mem_src(&jpeg, reinterpret_cast<const unsigned char*>(mapping_.bytes().data()),
                   mapping_.bytes().size());
      jpeg_read_header(&jpeg, TRUE);
    });
    if (jpeg.arith_code == 0 && std::uint64_t{jpeg.image_width} * jpeg.image_height >
                                    max_pixels_per_byte * mapping_.bytes().size()) {
      throw Error(
          fmt::format("its header claims {} x {} pixels, which so few bytes cannot hold; it is "
                      "damaged or truncated",
                      jpeg.image_width, jpeg.image_height));
    }
    const auto channels = static_cast<std::size_t>(jpeg.num_components);
    contents_.channels = channel_names(channels, channels, false);
  }

  Piece next() override {
    if (std::exchange(handed_out_, true)) return {};
    return {[this](Sink& sink) { decode(sink); }, mapping_.bytes().size()};
  }

 private:
  struct Decoder {
    jpeg_decompress_struct jpeg{};

    ~Decoder() { jpeg_destroy_decompress(&jpeg); }
  };

  static void fail(j_common_ptr jpeg) {
    std::array<char, JMSG_LENGTH_MAX> cause{};
    jpeg->err->format_message(jpeg, cause.data());
    static_cast<JpegSource*>(jpeg->client_data)->escape_.leave(cause.data());
  }

  /// After most warnings libjpeg makes pixels up.
  static void warn(j_common_ptr jpeg, int level) {
    if (level < 0 && jpeg->err->msg_code != JWRN_JFIF_MAJOR &&
        jpeg->err->msg_code != JWRN_NOT_SEQUENTIAL)
      fail(jpeg);
  }

  void decode(Sink& sink) {
    jpeg_decompress_struct& jpeg = decoder_.jpeg;
    escape_.guard([&] { jpeg_start_decompress(&jpeg); });
    std::vector<JSAMPLE> row(jpeg.output_width * contents_.channels.size());
    // Adobe's files store 255 for no ink.
    const bool is_inverted = jpeg.saw_Adobe_marker != 0 && jpeg.out_color_space == JCS_CMYK;
    JSAMPROW rows = row.data();
    while (jpeg.output_scanline < jpeg.output_height) {
      escape_.guard([&] { jpeg_read_scanlines(&jpeg, &rows, 1); });
      if (is_inverted) std::ranges::transform(row, row.begin(), std::bit_not<JSAMPLE>());
      sink.add_pixels(row.data(), jpeg.output_width, contents_);
    }
    mapping_.check();
  }

  File file_;
  Mapping mapping_;
  Escape escape_{"JPEG"};
  jpeg_error_mgr errors_{};
  Decoder decoder_;
  bool handed_out_ = false;
};

}  // namespace

std::unique_ptr<Source> open_jpeg(File file, const ReadOptions& /*options*/) {
  file->make_seekable();
  return std::make_unique<JpegSource>(std::move(file));
}

}  // namespace cohist::io
