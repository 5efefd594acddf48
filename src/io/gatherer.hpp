#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "cohist/samples.hpp"
#include "src/io/source.hpp"

namespace cohist::io {

/// Contiguous samples of one of the chosen channels, and what was left out beside them.
struct Block {
  std::size_t channel = 0;
  Samples samples{};
  std::uint64_t missing = 0;
  std::uint64_t ignored = 0;
};

using TakeBlock = std::function<void(const Block&)>;

/// One decoding thread's sink. It parts the channels, drops the ignored value, and gathers rows
/// into blocks that are worth a fill.
class Gatherer final : public Sink {
 public:
  /// `only` is the one channel to keep. Each buffer grows to `buffer_bytes`.
  Gatherer(std::optional<std::size_t> only, std::optional<Number> ignore, std::size_t buffer_bytes,
           const TakeBlock& take)
      : only_(only), ignore_(ignore), buffer_bytes_(buffer_bytes), take_(take) {}

  /// Call before each piece. Throws InvalidArgument if the type has no such value to ignore.
  void expect(DataType data_type);

  void add(std::size_t channel, const void* samples, std::size_t count,
           std::size_t stride) override;
  void add_missing(std::size_t count) override;

  /// Hands on what is left.
  void flush();

 private:
  struct Buffer {
    std::vector<std::byte> bytes;
    std::size_t count = 0;
    std::uint64_t missing = 0;
    std::uint64_t ignored = 0;
  };

  /// A sample is ignored if these bits of it are these.
  struct Pattern {
    std::uint64_t mask = 0;
    std::uint64_t bits = 1;
  };

  template <class Bits>
  void append(Buffer& buffer, const std::byte* samples, std::size_t count,
              std::size_t stride) const;
  Buffer& buffer_of(std::size_t channel);
  void flush(std::size_t channel);

  std::optional<std::size_t> only_;
  std::optional<Number> ignore_;
  std::size_t buffer_bytes_;
  const TakeBlock& take_;
  std::optional<DataType> data_type_;
  Pattern ignored_;
  std::vector<Buffer> buffers_;
};

}  // namespace cohist::io
