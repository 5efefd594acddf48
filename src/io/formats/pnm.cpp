// PGM and PPM, binary or plain. Several images may follow one another.
#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <utility>

#include "cohist/error.hpp"
#include "src/io/formats/formats.hpp"
#include "src/io/formats/side_files.hpp"

namespace cohist::io {
namespace {

constexpr std::uint64_t piece_pixels = 1 << 18;

class PnmSource final : public Source {
 public:
  PnmSource(File file, const ReadOptions& options) : file_(std::move(file)), options_(options) {
    contents_ = read_header();
    shape_ = {Shape::Kind::pages, {1, height_, width_}, true};
    first_marks_ =
        marks_of({width_, height_, std::vector<ImageFacts::Band>(contents_.channels.size())},
                 options, contents_, *this);
  }

  Piece next() override {
    const std::uint64_t start = file_->position();
    while (pixels_left_ == 0) {
      skip_blanks();
      shape_.may_grow = !file_->peek(1).empty();
      if (!shape_.may_grow) return {};
      const Contents next = read_header();
      check_plane(height_, width_, options_);
      ++shape_.lengths.front();
      if (next.channels.size() != contents_.channels.size() ||
          next.data_type.type != contents_.data_type.type) {
        throw Error(
            "its images differ in depth or colour; split the file and count them separately");
      }
    }
    const std::size_t pixels = std::min(pixels_left_, piece_pixels);
    const PixelRun run{pixels, std::uint64_t{width_} * height_ - pixels_left_};
    pixels_left_ -= pixels;
    std::string bytes = plain_ ? read_plain(pixels) : file_->read(pixels * pixel_bytes_);
    if (bytes.size() < pixels * pixel_bytes_) truncated();
    return {[this, run, plane = shape_.lengths.front() - 1, bytes = std::move(bytes)](Sink& sink) {
              sink.spot = {plane, run.first};
              if (plane > 0) return sink.add_pixels(bytes.data(), run.count, contents_);
              Marker(first_marks_).add_pixels(bytes.data(), run, contents_, sink);
            },
            file_->position() - start};
  }

 private:
  [[noreturn]] static void truncated() {
    throw Error(
        "the file is truncated: it holds fewer pixels than its header says; copy or save it again");
  }

  [[noreturn]] void damaged(std::string_view fault) const {
    throw Error(fmt::format("the PNM file is damaged at byte {}: {}; copy or save it again",
                            file_->position(), fault));
  }

  Contents read_header() {
    const std::string magic = file_->read(2);
    if (magic == "P1" || magic == "P4" || magic == "P7")
      throw Error("it is PBM or PAM; convert it to PGM, PPM or PNG");
    if (magic != "P2" && magic != "P3" && magic != "P5" && magic != "P6")
      damaged("no image begins here");
    plain_ = magic < "P4";
    const std::size_t channels = magic == "P3" || magic == "P6" ? 3 : 1;
    width_ = read_number();
    height_ = read_number();
    pixels_left_ = std::uint64_t{width_} * height_;
    most_ = read_number();
    if (most_ == 0 || most_ > 65535) damaged("the greatest value must be from 1 to 65535");
    if (file_->read(1) == "\r" && !plain_ && has_crlf_header(channels)) file_->skip(1);
    pixel_bytes_ = channels * (most_ > 255 ? 2 : 1);
    const std::uint64_t least_pixel_bytes = plain_ ? channels : pixel_bytes_;
    if (file_->size() && pixels_left_ > (*file_->size() - file_->position()) / least_pixel_bytes)
      truncated();
    return {{most_ > 255 ? SampleType::u16 : SampleType::u8, std::endian::big},
            channel_names(channels, channels, false)};
  }

  /// One blank ends the header, so a line feed after a return is a pixel unless it is one too many.
  bool has_crlf_header(std::size_t channels) {
    const std::uint64_t bytes = pixels_left_ * channels * (most_ > 255 ? 2 : 1);
    return file_->peek(1) == "\n" && file_->size() != file_->position() + bytes;
  }

  void skip_blanks() {
    bool in_comment = false;
    for (std::string_view next; !(next = file_->peek(1)).empty(); file_->skip(1)) {
      in_comment = next == "#" || (in_comment && next != "\n" && next != "\r");
      if (!in_comment && std::isspace(static_cast<unsigned char>(next.front())) == 0) return;
    }
  }

  std::uint32_t read_number() {
    skip_blanks();
    const std::string_view text = file_->peek(32);
    if (text.empty()) truncated();
    std::uint32_t number = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    const auto digits = static_cast<std::size_t>(end - text.data());
    if (error != std::errc{} || digits == 32) damaged("expected a number below 2^32");
    file_->skip(digits);
    return number;
  }

  std::string read_plain(std::size_t pixels) {
    std::string bytes;
    while (bytes.size() < pixels * pixel_bytes_) {
      const std::uint32_t value = read_number();
      if (value > most_) damaged("a value is above the greatest that the header allows");
      if (most_ > 255) bytes.push_back(static_cast<char>(value >> 8));
      bytes.push_back(static_cast<char>(value));
    }
    return bytes;
  }

  File file_;
  ReadOptions options_;
  Marks first_marks_;  // side files are about the first image
  std::uint32_t width_ = 0;
  std::uint32_t height_ = 0;
  bool plain_ = false;
  std::uint32_t most_ = 0;
  std::size_t pixel_bytes_ = 1;
  std::uint64_t pixels_left_ = 0;
};

}  // namespace

std::unique_ptr<Source> open_pnm(File file, const ReadOptions& options) {
  return std::make_unique<PnmSource>(std::move(file), options);
}

}  // namespace cohist::io
