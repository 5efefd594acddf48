#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "src/io/gatherer.hpp"
#include "src/io/label_image.hpp"
#include "src/io/piece_queue.hpp"
#include "src/io/source.hpp"

namespace cohist::io {

/// The samples of some files, which must agree in type and channels. Errors name the file.
class Reader {
 public:
  /// It is told the stored bytes read so far in this pass.
  using OnProgress = std::function<void(std::uint64_t bytes)>;

  /// Reads the first header, and that of any labels.
  Reader(std::vector<std::string> paths, ReadOptions options);

  /// With only the chosen channels.
  [[nodiscard]] const Contents& contents() const { return contents_; }

  /// Of all the files, as they are stored. Unknown if one is a pipe, and then there can be one pass
  /// only.
  [[nodiscard]] std::optional<std::uint64_t> bytes() const { return bytes_; }

  /// Whether a second pass costs no decoding.
  [[nodiscard]] bool lies_in_place() const { return lies_in_place_; }

  /// One pass over the files, on up to `threads` threads. They decode side by side and call back
  /// one at a time, in no fixed order. Of several faults, the first in the files is thrown.
  /// A second pass throws if a file has changed.
  void read(unsigned threads, const TakeBlock& take, const OnProgress& on_progress = {});

  /// After a pass, each note of the files once, with the first file that it is about. The last
  /// ones say what was left out.
  [[nodiscard]] std::vector<std::string> notes() const;

 private:
  class Pass;

  /// Of the samples in a pass.
  struct Tally {
    std::uint64_t all = 0;
    std::uint64_t marked = 0;
    std::uint64_t by_value = 0;
  };

  [[nodiscard]] std::shared_ptr<OpenFile> open(std::size_t number) const;

  std::vector<std::string> paths_;
  ReadOptions options_;
  std::vector<FileVersion> versions_;
  std::optional<std::uint64_t> bytes_ = 0;
  std::shared_ptr<OpenFile> first_;  // until the first pass
  Matcher matcher_;
  Contents contents_;
  std::optional<LabelImage> labels_;
  Tally tally_;
  bool lies_in_place_ = false;
  std::map<std::string, std::set<std::size_t>> notes_;  // with their files
};

}  // namespace cohist::io
