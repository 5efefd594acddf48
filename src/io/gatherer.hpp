#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "src/io/matcher.hpp"
#include "src/io/record_buffer.hpp"
#include "src/io/source.hpp"

namespace cohist::io {

/// One decoding thread's sink. It parts the channels, drops the ignored value, and gathers rows
/// into blocks that are worth a fill.
class Gatherer final : public Sink {
 public:
  /// A buffer grows to `buffer_bytes`.
  Gatherer(std::optional<Number> ignore, std::size_t buffer_bytes, const TakeBlock& take)
      : ignore_(ignore), buffer_bytes_(buffer_bytes), take_(take) {}

  /// Call before each piece, with a choice that outlasts it. Throws InvalidArgument if the type has
  /// no such value to ignore.
  void expect(DataType data_type, const ChannelChoice& choice);

  void add(std::size_t channel, const void* samples, std::size_t count,
           std::size_t stride) override;
  void add_missing(std::size_t count) override;
  void add_kept(std::size_t channel, const Strand& samples,
                std::span<const std::uint8_t> kept) override;
  [[nodiscard]] bool wants(std::size_t channel) const override {
    return choice_->histograms[channel].has_value();
  }
  void add_records(const Strands& records) override;
  [[nodiscard]] std::span<const std::size_t> joint_channels() const override {
    return choice_->joint;
  }

  /// Hands on what is left.
  void flush();

 private:
  struct Buffer {
    std::vector<std::byte> bytes;
    std::size_t count = 0;
    std::uint64_t missing = 0;
    std::uint64_t ignored = 0;
    std::uint64_t marked = 0;
  };

  template <class Bits>
  void append(Buffer& buffer, const std::byte* samples, std::size_t count,
              std::size_t stride) const;
  Buffer& buffer_of(std::size_t channel);
  void flush(std::size_t channel);

  const ChannelChoice* choice_ = nullptr;
  std::optional<Number> ignore_;
  std::size_t buffer_bytes_;
  const TakeBlock& take_;
  std::optional<DataType> data_type_;
  NoData ignored_;
  std::vector<Buffer> buffers_;
  std::deque<RecordBuffer> records_;  // for each channel, those with values and those without
  std::vector<std::byte> unmarked_;
  std::vector<std::uint8_t> flags_;
};

}  // namespace cohist::io
