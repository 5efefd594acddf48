#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "src/io/formats/marks.hpp"
#include "src/io/formats/tiff_page.hpp"

namespace cohist::io {

/// A page whose channels begin at `first_channel` among the file's, and what of it is no data.
struct TiffLayer {
  TiffPage page;
  std::size_t first_channel = 0;
  std::uint64_t blank = 0;  ///< the bits of a sample that was never written
  Marks marks{};
  std::optional<TiffPage> mask{};  ///< one with the same grid, which is decoded beside it
};

/// Hands rows to a sink. Threads may call it side by side, and each borrows handles on the file.
class TiffDecoder {
 public:
  struct Blocks {
    std::uint32_t first;
    std::uint32_t end;
  };

  explicit TiffDecoder(const InputFile& file) : file_(file) {}

  /// Each channel of one plane apart.
  void decode(const TiffLayer& layer, std::size_t plane, Blocks blocks, Sink& sink);

  /// The sink's joint channels as records. The layers have the same grid.
  void decode_together(std::span<const TiffLayer> layers, Blocks blocks, Sink& sink);

  [[nodiscard]] std::unique_ptr<TiffHandle> borrow_handle();

  /// After an error a handle is dropped instead, since its state is unknown.
  void return_handle(std::unique_ptr<TiffHandle> handle);

 private:
  class LayerRows;

  const InputFile& file_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<TiffHandle>> spare_handles_;
};

}  // namespace cohist::io
