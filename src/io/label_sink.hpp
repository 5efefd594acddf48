#pragma once

#include <vector>

#include "src/io/label_image.hpp"
#include "src/io/pixel_order.hpp"

namespace cohist::io {

/// Hands one piece's samples on as records, each with the label that lies at its place.
class LabelSink final : public Sink {
 public:
  LabelSink(const LabelImage& image, const PixelOrder& order, DataType stored, Sink& next)
      : image_(image), order_(order), stored_(stored), next_(next) {}

  void add(std::size_t channel, const void* samples, std::size_t count,
           std::size_t stride) override {
    add_records({.columns = {{samples, stored_, stride}}, .count = count, .channel = channel});
  }
  void add_kept(std::size_t channel, const Strand& samples,
                std::span<const std::uint8_t> kept) override {
    add_records({.columns = {samples}, .count = kept.size(), .kept = kept, .channel = channel});
  }
  void add_records(const Strands& records) override;
  void add_missing(std::size_t count) override { next_.add_missing(count); }
  [[nodiscard]] bool wants(std::size_t channel) const override { return next_.wants(channel); }
  [[nodiscard]] std::span<const std::size_t> joint_channels() const override {
    return next_.joint_channels();
  }

 private:
  std::span<const std::uint8_t> find_labels(const Spot& run, Strands& part);
  void drop_unlabelled(std::span<const std::uint8_t> labelled, Strands& part);

  const LabelImage& image_;
  const PixelOrder& order_;
  DataType stored_;
  Sink& next_;
  std::vector<std::uint64_t> places_;
  std::vector<std::byte> labels_;
  std::vector<std::uint8_t> labelled_;
  std::vector<std::vector<std::byte>> copies_;
};

}  // namespace cohist::io
