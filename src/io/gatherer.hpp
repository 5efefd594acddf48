#pragma once

#include <optional>
#include <vector>

#include "src/io/record_buffer.hpp"
#include "src/io/source.hpp"

namespace cohist::io {

/// One decoding thread's sink. It parts the channels, drops the ignored value, and gathers rows
/// into blocks that are worth a fill.
class Gatherer final : public Sink {
 public:
  /// `chosen` are the channels to keep, or none for each. A buffer grows to `buffer_bytes`.
  Gatherer(std::span<const std::size_t> chosen, std::optional<Number> ignore,
           std::size_t buffer_bytes, const TakeBlock& take)
      : chosen_(chosen),
        ignore_(ignore),
        buffer_bytes_(buffer_bytes),
        take_(take),
        records_(ignore, buffer_bytes, take) {}

  /// Call before each piece. Throws InvalidArgument if the type has no such value to ignore.
  void expect(DataType data_type);

  void add(std::size_t channel, const void* samples, std::size_t count,
           std::size_t stride) override;
  void add_missing(std::size_t count) override;
  void add_ignored(std::size_t channel, std::size_t count) override;
  void add_records(const Strands& records) override { records_.add(records); }
  [[nodiscard]] std::span<const std::size_t> joint_channels() const override {
    return chosen_.first(chosen_.size() > 1 ? chosen_.size() : 0);
  }

  /// Hands on what is left.
  void flush();

 private:
  struct Buffer {
    std::vector<std::byte> bytes;
    std::size_t count = 0;
    std::uint64_t missing = 0;
    std::uint64_t ignored = 0;
  };

  template <class Bits>
  void append(Buffer& buffer, const std::byte* samples, std::size_t count,
              std::size_t stride) const;
  Buffer& buffer_of(std::size_t channel);
  void flush(std::size_t channel);

  std::span<const std::size_t> chosen_;
  std::optional<Number> ignore_;
  std::size_t buffer_bytes_;
  const TakeBlock& take_;
  std::optional<DataType> data_type_;
  NoData ignored_;
  std::vector<Buffer> buffers_;
  RecordBuffer records_;
};

}  // namespace cohist::io
