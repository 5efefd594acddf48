#pragma once

#include "src/experiment/bench/harness.hpp"

namespace cohist::experiment::bench {

/// The input as a headerless file in the page cache. It is removed when this ends.
class CachedFile {
 public:
  explicit CachedFile(const Input& input);
  ~CachedFile();
  CachedFile(const CachedFile&) = delete;
  CachedFile& operator=(const CachedFile&) = delete;

  [[nodiscard]] const std::string& path() const { return path_; }

 private:
  std::string path_;
};

/// Counting such a file, beside the same threads only reading it.
void files(Harness& harness, const Workload& workload, std::uint64_t bytes);

}  // namespace cohist::experiment::bench
