// The pages of a TIFF file, cut into pieces that threads decode with handles of their own.
#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <mutex>
#include <utility>

#include "cohist/error.hpp"
#include "src/io/formats/formats.hpp"
#include "src/io/formats/tiff_page.hpp"

namespace cohist::io {
namespace {

// Decoded. A piece may cost its handle the reading of a directory.
constexpr std::uint64_t piece_bytes = 2 << 20;

class TiffSource final : public Source {
 public:
  explicit TiffSource(File file) : file_(std::move(file)), tiff_(*file_) {
    refuse_hidden_pages();
    while (is_preview() && TIFFLastDirectory(tiff_.get()) == 0)
      tiff_.check(TIFFReadDirectory(tiff_.get()) != 0);
    contents_ = page_.emplace(tiff_).contents();
  }

  Piece next() override {
    if (next_block_ == page_->blocks() && !turn_page()) return {};
    const std::uint32_t first = next_block_;
    next_block_ += static_cast<std::uint32_t>(
        std::clamp<std::uint64_t>(piece_bytes / page_->block_bytes(), 1, page_->blocks() - first));
    std::uint64_t stored = 0;
    for (std::uint32_t block = first; block < next_block_; ++block)
      stored += TIFFGetStrileByteCount(tiff_.get(), block);
    return {[this, page = *page_, first, end = next_block_](Sink& sink) {
              std::vector<std::unique_ptr<TiffHandle>> handles(page.handles_needed(sink));
              std::ranges::generate(handles, [this] { return borrow_handle(); });
              page.decode(handles, first, end, sink);
              const std::lock_guard lock(mutex_);
              std::ranges::move(handles, std::back_inserter(spare_handles_));
            },
            stored};
  }

 private:
  /// A thumbnail, an overview or a mask.
  [[nodiscard]] bool is_preview() const {
    return (tiff_.field<std::uint32_t>(TIFFTAG_SUBFILETYPE) &
            (FILETYPE_REDUCEDIMAGE | FILETYPE_MASK)) != 0;
  }

  /// ImageJ describes only the first page of a stack over 4 GB.
  void refuse_hidden_pages() {
    const std::string_view description = tiff_.field<const char*>(TIFFTAG_IMAGEDESCRIPTION, "");
    constexpr std::string_view key = "\nimages=";
    const std::size_t at = description.find(key);
    if (!description.starts_with("ImageJ=") || at == std::string_view::npos ||
        TIFFLastDirectory(tiff_.get()) == 0)
      return;
    const long images = std::strtol(description.data() + at + key.size(), nullptr, 10);
    if (images <= 1 || tiff_.field<std::uint16_t>(TIFFTAG_SAMPLESPERPIXEL) == images) return;
    const DataType stored{
        TiffPage(tiff_).contents().data_type.type,
        TIFFIsBigEndian(tiff_.get()) != 0 ? std::endian::big : std::endian::little};
    throw Error(
        fmt::format("it is an ImageJ stack of {} images with only one TIFF page; save it as "
                    "BigTIFF, or try --dtype {} --offset {}",
                    images, stored.name(), TIFFGetStrileOffset(tiff_.get(), 0)));
  }

  bool turn_page() {
    do {
      if (TIFFLastDirectory(tiff_.get()) != 0) return false;
      tiff_.check(TIFFReadDirectory(tiff_.get()) != 0);
    } while (is_preview());
    const Contents& found = page_.emplace(tiff_).contents();
    if (found.data_type.type != contents_.data_type.type ||
        found.channels.size() != contents_.channels.size()) {
      throw Error(
          fmt::format("page {} has {} x {}, but the first has {} x {}; split the file and count "
                      "them separately",
                      TIFFCurrentDirectory(tiff_.get()) + 1, found.channels.size(),
                      name_of(found.data_type.type), contents_.channels.size(),
                      name_of(contents_.data_type.type)));
    }
    next_block_ = 0;
    return true;
  }

  std::unique_ptr<TiffHandle> borrow_handle() {
    const std::lock_guard lock(mutex_);
    if (spare_handles_.empty()) return std::make_unique<TiffHandle>(*file_);
    std::unique_ptr<TiffHandle> handle = std::move(spare_handles_.back());
    spare_handles_.pop_back();
    return handle;
  }

  File file_;
  TiffHandle tiff_;  // walks the pages
  std::optional<TiffPage> page_;
  std::uint32_t next_block_ = 0;
  std::mutex mutex_;
  std::vector<std::unique_ptr<TiffHandle>> spare_handles_;
};

}  // namespace

std::unique_ptr<Source> open_tiff(File file, const ReadOptions& /*options*/) {
  file->make_seekable();
  return std::make_unique<TiffSource>(std::move(file));
}

}  // namespace cohist::io
