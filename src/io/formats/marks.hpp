// Finds the pixels that an image marks as no data, on the threads that decode it.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <vector>

#include "src/io/formats/image_facts.hpp"
#include "src/io/no_data.hpp"

namespace cohist::io {

/// Those marks of an image that the user wants left out. Any one of them is enough.
struct Marks {
  Marks() = default;
  Marks(const ImageFacts& facts, DataType stored, Marked wanted);

  [[nodiscard]] bool empty() const {
    return values.empty() && colours.empty() && !alpha && masks.empty();
  }

  /// Whether the other channels depend on this one.
  [[nodiscard]] bool look_at(std::size_t channel) const {
    return !colours.empty() || alpha == channel;
  }

  std::multimap<std::size_t, NoData> values;  ///< by channel
  std::vector<std::vector<NoData>> colours;   ///< each has a value for every channel
  std::optional<std::size_t> alpha;           ///< its 0 marks the other channels, as in GDAL
  std::vector<std::shared_ptr<const BitMask>> masks;
};

/// Some pixels of an image. Of the channels, only those in use need have data.
struct PixelRun {
  std::size_t count = 0;
  std::uint64_t first = 0;  ///< its place in the image, counted row after row
  std::uint64_t step = 1;
  std::vector<Strand> channels{};
  std::optional<Strand> mask{};  ///< one that is decoded beside them

  /// Where they lie in the sink's present plane.
  void tell(Sink& sink) const { sink.spot = {sink.spot.plane, first, step}; }
};

/// For one thread.
class Marker {
 public:
  explicit Marker(const Marks& marks) : marks_(marks) {}

  /// Clears the flags of the channel's samples that have no data.
  void drop(const PixelRun& run, std::size_t channel, std::span<std::uint8_t> kept);

  /// To the sink, which knows the channel by the number `in_file`.
  void add_channel(const PixelRun& run, std::size_t channel, std::size_t in_file, Sink& sink);

  /// Pixels with a sample for each channel in turn. The `run` says only where they lie.
  void add_pixels(const void* pixels, PixelRun run, const Contents& contents, Sink& sink);

 private:
  void drop_by_others(const PixelRun& run, std::size_t channel, std::span<std::uint8_t> kept);
  void drop_by_value(const Strand& own, std::size_t channel, std::span<std::uint8_t> kept) const;

  const Marks& marks_;
  std::vector<std::uint8_t> kept_;
  std::vector<std::uint8_t> differs_;
  std::vector<std::uint8_t> differs_in_one_;
  std::vector<std::byte> contiguous_;
};

}  // namespace cohist::io
