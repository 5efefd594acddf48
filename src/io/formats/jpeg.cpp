// Each of these needs the one before it.
// clang-format off
#include <cstdio>
#include <jpeglib.h>
#include <jerror.h>
// clang-format on

#ifdef COHIST_JPEG_MASKS
#include <zlib.h>
#endif

#include <algorithm>
#include <functional>
#include <utility>

#include "src/io/formats/escape.hpp"
#include "src/io/formats/formats.hpp"
#include "src/io/formats/side_files.hpp"
#include "src/io/mapping.hpp"

namespace cohist::io {
namespace {

// A progressive image is held whole, at two bytes a sample.
constexpr long max_decoder_bytes = 2L << 30;

// Huffman coding spends a bit or more on each block of 64 pixels.
constexpr std::uint64_t max_pixels_per_byte = 512;

/// GDAL puts a deflated mask behind the image, and then the image's length. Empty if there is none.
std::span<const std::byte> appended_mask(std::span<const std::byte> file) {
  if (file.size() < 8) return {};
  const std::size_t end = file.size() - 4;
  const std::size_t start = kernels::load<std::uint32_t>(file.data() + end, 0);
  if (start < 2 || start >= end || file[start - 2] != std::byte{0xff} ||
      file[start - 1] != std::byte{JPEG_EOI} || file[start] != std::byte{0x78})
    return {};
  return file.subspan(start, end - start);
}

std::shared_ptr<const BitMask> inflated([[maybe_unused]] std::span<const std::byte> mask,
                                        [[maybe_unused]] const ImageFacts& image) {
#ifdef COHIST_JPEG_MASKS
  const auto whole = std::make_shared<BitMask>();
  // GDAL leaves room for rows of whole bytes, though its bits follow one another.
  std::vector<std::uint8_t>& bits = whole->channels.emplace_back(
      BitMask::bytes_for((std::uint64_t{image.width} + 7) * image.height, 1));
  uLongf bytes = bits.size();
  if (uncompress(bits.data(), &bytes, reinterpret_cast<const Bytef*>(mask.data()), mask.size()) ==
          Z_OK &&
      bytes * 8 >= std::uint64_t{image.width} * image.height)
    return whole;
  throw Error("the mask behind its image is damaged; --ignore none counts every pixel");
#else
  throw Error(
      "it has a mask, and this cohist was built without zlib; --ignore none counts every pixel");
#endif
}

class JpegSource final : public Source {
 public:
  JpegSource(File file, const ReadOptions& options)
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
    shape_ = {Shape::Kind::array, {jpeg.image_height, jpeg.image_width}};
    ImageFacts facts{jpeg.image_width, jpeg.image_height, std::vector<ImageFacts::Band>(channels)};
    if (const std::span mask = appended_mask(mapping_.bytes());
        !mask.empty() && options.marked != Marked::counted)
      facts.masks.push_back(inflated(mask, facts));
    marks_ = marks_of(std::move(facts), options, contents_, *this);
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
    Marker marker(marks_);
    while (jpeg.output_scanline < jpeg.output_height) {
      const std::uint64_t first = std::uint64_t{jpeg.output_scanline} * jpeg.output_width;
      escape_.guard([&] { jpeg_read_scanlines(&jpeg, &rows, 1); });
      if (is_inverted) std::ranges::transform(row, row.begin(), std::bit_not<JSAMPLE>());
      marker.add_pixels(row.data(), {jpeg.output_width, first}, contents_, sink);
    }
    mapping_.check();
  }

  File file_;
  Mapping mapping_;
  Escape escape_{"JPEG"};
  jpeg_error_mgr errors_{};
  Decoder decoder_;
  Marks marks_;
  bool handed_out_ = false;
};

}  // namespace

std::unique_ptr<Source> open_jpeg(File file, const ReadOptions& options) {
  file->make_seekable();
  return std::make_unique<JpegSource>(std::move(file), options);
}

}  // namespace cohist::io
