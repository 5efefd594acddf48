// What every file format gives: samples, by channel, in pieces that can be decoded side by side.
// Errors do not name the file: the reader does.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "src/io/input_file.hpp"
#include "src/io/read_options.hpp"

namespace cohist::io {

/// No format's row, tile or line may need more. A header that claims so is refused.
inline constexpr std::uint64_t max_row_bytes = 64 << 20;

/// What goes on one axis.
struct Field {
  std::string label;
  SampleType type;
  bool is_column = true;  ///< of a table, so that the label is its name
};

struct Contents {
  DataType data_type;
  std::vector<std::string> channels{""};
  std::vector<Field> fields{{"value", data_type.type, false}};  ///< several for chosen columns
  std::optional<SampleType> group_type{};  ///< of the blocks' groups, if they have any
};

/// How a file's pixels are arranged.
struct Shape {
  enum class Kind : std::uint8_t {
    none,
    headerless,  ///< its one length is the number of samples
    array,
    fortran_array,  ///< its first index runs fastest
    pages           ///< planes, rows and columns, whatever axes the planes stand for
  };

  Kind kind = Kind::none;
  std::vector<std::uint64_t> lengths{};
  bool may_grow = false;  ///< the first length is known only at the end of the file
};

/// Where some pixels lie, counted in the order of the file's shape.
struct Spot {
  std::uint64_t plane = 0;
  std::uint64_t first = 0;  ///< from the start of that plane
  std::uint64_t step = 1;
};

/// Samples that lie `stride` samples apart.
struct Strand {
  const void* data;
  DataType stored;
  std::size_t stride = 1;
};

/// Records, with a strand for each axis, or with none if their values are missing.
struct Strands {
  std::vector<Strand> columns;
  std::size_t count;
  std::optional<Strand> weights{};
  std::size_t ignored = 0;               ///< further ones, which have no weight
  std::span<const std::uint8_t> kept{};  ///< if given, 0 for each that is marked as no data, else 1
  std::size_t channel = 0;
  std::optional<Strand> groups{};  ///< integers; of the ignored records, if `count` is 0
};

/// Takes a piece's samples.
class Sink {
 public:
  virtual ~Sink() = default;

  /// `count` samples of one channel, `stride` samples apart.
  virtual void add(std::size_t channel, const void* samples, std::size_t count,
                   std::size_t stride) = 0;

  /// Samples that have no value, in a type that has no NaN.
  virtual void add_missing(std::size_t count) = 0;

  /// Samples of one channel, with a flag for each: 0 if the file marks it as no data, or else 1.
  virtual void add_kept(std::size_t channel, const Strand& samples,
                        std::span<const std::uint8_t> kept) = 0;

  /// Whether that channel is counted apart. The samples of any other may be skipped.
  [[nodiscard]] virtual bool wants(std::size_t channel) const = 0;

  virtual void add_records(const Strands& records) = 0;

  /// The channels that make a record together. Empty if each is counted apart.
  [[nodiscard]] virtual std::span<const std::size_t> joint_channels() const = 0;

  /// Pixels with a sample for each of the `channels` in turn.
  void add_pixels(const void* pixels, std::size_t count, const Contents& contents);

  Spot spot;  ///< of the pixels that are added next; a file that has a shape keeps it up to date
};

struct Piece {
  std::function<void(Sink&)> decode{};  ///< empty after the last piece
  std::uint64_t file_bytes = 0;         ///< for progress
};

/// It outlives its pieces.
class Source {
 public:
  virtual ~Source() = default;

  /// Called by one thread at a time, while others decode earlier pieces.
  [[nodiscard]] virtual Piece next() = 0;

  /// Whether pieces are large and need no decoding, so that the engine's threads do all the work.
  [[nodiscard]] virtual bool lies_in_place() const { return false; }

  [[nodiscard]] const Contents& contents() const { return contents_; }

  /// It may change in next().
  [[nodiscard]] const Shape& shape() const { return shape_; }

  /// What the user should know of how the file was read, as far as that is new.
  [[nodiscard]] std::set<std::string> take_notes() {
    const std::lock_guard lock(notes_mutex_);
    return std::exchange(notes_, {});
  }

  /// Any thread may call it.
  void note(std::string text) {
    const std::lock_guard lock(notes_mutex_);
    notes_.insert(std::move(text));
  }

 protected:
  /// Throws if labels are to be paired with a further plane, and its size is not the first one's.
  void check_plane(std::uint64_t height, std::uint64_t width, const ReadOptions& options) const;

  Contents contents_;
  Shape shape_;

 private:
  std::mutex notes_mutex_;
  std::set<std::string> notes_;
};

using File = std::shared_ptr<InputFile>;

/// Damage to a compressed file may trip its reader before it shows in a checksum. So much more of
/// the file is checked before the reader's own error is believed.
inline constexpr std::uint64_t checked_after_fault_bytes = 64 << 20;

/// Tells the compression and the format by the file's first bytes, and reads its header.
[[nodiscard]] std::unique_ptr<Source> open_source(const File& file, const ReadOptions& options);

/// The formats and compressions that this build reads.
[[nodiscard]] std::vector<std::string_view> readable_formats();

/// "red", "green", "blue", "alpha" and so on, for so many channels of which `colours` are colours.
[[nodiscard]] std::vector<std::string> channel_names(std::size_t colours, std::size_t channels,
                                                     bool has_alpha);

}  // namespace cohist::io
