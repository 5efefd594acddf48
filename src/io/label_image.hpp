#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <mutex>
#include <set>
#include <span>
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
  [[nodiscard]] std::uint64_t pixels() const { return pixels_; }
  [[nodiscard]] const std::byte* labels() const { return labels_.get(); }

  /// 0 for each pixel that the file marks as no data. Empty if there is none.
  [[nodiscard]] std::span<const std::uint8_t> kept() const { return kept_; }

  [[nodiscard]] const std::set<std::string>& notes() const { return notes_; }

 private:
  class Collector;

  void make_room();

  ReadOptions options_;
  File file_;
  std::unique_ptr<Source> source_;  // until it is loaded
  SampleType type_;
  Shape shape_;
  std::uint64_t pixels_ = 0;
  // Not cleared, so that the threads that decode share the page faults.
  std::unique_ptr<std::byte, decltype(&std::free)> labels_{nullptr, std::free};
  std::mutex kept_mutex_;
  std::vector<std::uint8_t> kept_;
  std::set<std::string> notes_;
};

}  // namespace cohist::io
