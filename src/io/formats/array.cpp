// Samples that lie one after another: headerless files and .npy.
#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "cohist/error.hpp"
#include "src/io/formats/formats.hpp"
#include "src/io/mapping.hpp"
#include "src/io/npy.hpp"

namespace cohist::io {
namespace {

// Two windows are mapped at a time. This size keeps a fill's start and end to a few percent of it.
constexpr std::size_t window_bytes = 128 << 20;

// For samples that are copied: small enough to stay in a core's cache.
constexpr std::size_t copied_bytes = 1 << 20;

class ArraySource final : public Source {
 public:
  /// The file is at the first sample. Without a `count` the samples go on to its end.
  ArraySource(File file, DataType data_type, std::optional<std::uint64_t> count, Shape shape,
              const ReadOptions& options)
      : file_(std::move(file)),
        sample_bytes_(size_of(data_type.type)),
        count_(count),
        filtered_(options.ignore || options.labels) {
    contents_ = {data_type};
    shape_ = std::move(shape);
    if (file_->size()) check_end(*file_->size() - file_->position());
  }

  [[nodiscard]] bool lies_in_place() const override { return file_->size() && !filtered_; }

  Piece next() override {
    const std::uint64_t most = (lies_in_place() ? window_bytes : copied_bytes) / sample_bytes_;
    const std::size_t wanted =
        std::min(most, count_.value_or(~std::uint64_t{0}) - done_ / sample_bytes_) * sample_bytes_;
    return file_->size() ? map(wanted) : copy(wanted);
  }

 private:
  Piece map(std::size_t wanted) {
    const std::uint64_t offset = file_->position();
    const std::size_t bytes = file_->skip(wanted);
    const Spot spot = advance(bytes);
    if (bytes == 0) return {};
    return {[this, offset, bytes, spot](Sink& sink) {
              sink.spot = spot;
              const Mapping window(*file_, offset, bytes);
              window.read_ahead();
              sink.add(0, window.bytes().data(), bytes / sample_bytes_, 1);
              window.check();
            },
            bytes};
  }

  Piece copy(std::size_t wanted) {
    std::string samples = file_->read(wanted);
    const std::size_t bytes = samples.size();
    const Spot spot = advance(bytes);
    if (bytes < wanted) check_end(done_);
    if (bytes == 0) return {};
    return {[this, spot, samples = std::move(samples)](Sink& sink) {
              sink.spot = spot;
              sink.add(0, samples.data(), samples.size() / sample_bytes_, 1);
            },
            bytes};
  }

  Spot advance(std::size_t bytes) {
    return {.first = std::exchange(done_, done_ + bytes) / sample_bytes_};
  }

  void check_end(std::uint64_t bytes) {
    if (!count_) shape_ = {Shape::Kind::headerless, {bytes / sample_bytes_}};
    if (count_ && bytes / sample_bytes_ < *count_) {
      throw Error(
          fmt::format("the file is truncated: it holds {} of the {} samples in its header; copy or "
                      "save it again",
                      bytes / sample_bytes_, *count_));
    }
    if (!count_ && bytes % sample_bytes_ != 0) {
      throw Error(
          fmt::format("it ends inside a sample: {} bytes are not whole {}-byte samples; check "
                      "--dtype and --offset",
                      bytes, sample_bytes_));
    }
  }

  File file_;
  std::size_t sample_bytes_;
  std::optional<std::uint64_t> count_;
  bool filtered_;
  std::uint64_t done_ = 0;  // in bytes
};

}  // namespace

std::unique_ptr<Source> open_raw(File file, const ReadOptions& options) {
  const std::uint64_t offset = options.offset.value_or(0);
  if (const std::uint64_t there = file->skip(offset); there < offset) {
    throw Error(fmt::format("--offset {} is past the end of its {} bytes", offset, there));
  }
  return std::make_unique<ArraySource>(std::move(file), options.data_type.value(), std::nullopt,
                                       Shape{Shape::Kind::headerless, {0}, true}, options);
}

std::unique_ptr<Source> open_npy(File file, const ReadOptions& options) {
  const NpyLayout layout = parse_npy(file->peek(max_npy_header_bytes));
  file->skip(layout.data_offset);
  const auto kind = layout.fortran_order ? Shape::Kind::fortran_array : Shape::Kind::array;
  return std::make_unique<ArraySource>(std::move(file), layout.data_type, layout.samples,
                                       Shape{kind, layout.shape}, options);
}

}  // namespace cohist::io
