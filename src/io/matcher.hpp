// Which channels and columns of several files belong together.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "src/io/source.hpp"

namespace cohist::io {

/// Of one file's channels.
struct ChannelChoice {
  std::vector<std::size_t> joint;  ///< the channel for each axis, if there are several axes
  std::vector<std::optional<std::size_t>> histograms;  ///< the one that each channel goes to
};

/// Holds each file to those before it.
class Matcher {
 public:
  explicit Matcher(const ReadOptions& options);

  /// Throws if the file cannot be pooled with the others. `name` is the file's, for later messages.
  [[nodiscard]] ChannelChoice match(Source& source, const std::string& name);

  /// Those of the first file, with only the chosen channels.
  [[nodiscard]] const Contents& contents() const { return contents_; }

 private:
  /// As the first file that had any gave them.
  struct Names {
    std::string file;
    std::vector<std::string> names;
  };

  [[nodiscard]] std::vector<std::size_t> choose(const std::vector<std::string>& names) const;
  [[nodiscard]] std::vector<std::size_t> align(Source& source, const std::string& name);
  void check_column(const Field& field, const std::string& name);

  std::vector<std::string> wanted_;  // none for each
  bool names_columns_;
  bool guesses_measure_;
  std::optional<Names> first_;
  std::string types_;
  Contents contents_;
  std::optional<Names> channels_;
  std::optional<Names> column_;
};

}  // namespace cohist::io
