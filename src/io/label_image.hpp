#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "src/io/source.hpp"

namespace cohist::io {

/// The segmentation that ReadOptions::labels names, held in C order and native byte order.
class LabelImage {
 public:
  /// Reads the header. Errors do not name the file, but they give the shape of the first `input`.
  LabelImage(const ReadOptions& options, const Shape& input);

  /// Reads the pixels, unless that was done. All below but type() need it.
  void load(unsigned threads);

  /// Throws unless an input of that shape can be paired with these labels.
  void check_fits(const Shape& input) const;

  [[nodiscard]] SampleType type() const { return type_; }
  [[nodiscard]] std::uint64_t pixels() const { return labels_.size() / size_of(type_); }
  [[nodiscard]] const std::byte* labels() const { return labels_.data(); }

  /// 0 for each pixel that the file marks as no data. Empty if there is none.
  [[nodiscard]] std::span<const std::uint8_t> kept() const { return kept_; }

  [[nodiscard]] const std::set<std::string>& notes() const { return notes_; }

 private:
  class Collector;

  ReadOptions options_;
  File file_;
  std::unique_ptr<Source> source_;  // until it is loaded
  SampleType type_;
  Shape shape_;
  std::mutex mutex_;
  std::vector<std::byte> labels_;
  std::vector<std::uint8_t> kept_;
  std::set<std::string> notes_;
};

}  // namespace cohist::io
