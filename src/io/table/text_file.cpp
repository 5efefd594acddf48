#include "src/io/table/text_file.hpp"

#include <fmt/format.h>

#include <utility>

#include "cohist/error.hpp"

namespace cohist::io {

TextFile::TextFile(File file, const std::optional<std::string>& encoding) : file_(std::move(file)) {
  if (const auto name = encoding ? encoding : marked_encoding(file_->peek(4)))
    decoder_.emplace(*name);
  constexpr std::string_view mark = "\xef\xbb\xbf";
  if (peek(mark.size()) == mark) (void)read(mark.size());
}

std::string_view TextFile::peek(std::size_t bytes) {
  if (!decoder_) return file_->peek(bytes);
  while (ahead_.size() < bytes && !file_->peek(1).empty()) {
    if (file_->skip(decoder_->decode(file_->peek(64 << 10), ahead_)) > 0) continue;
    throw Error(fmt::format("byte {} does not fit its encoding; name the right one with --encoding",
                            position()));
  }
  return std::string_view(ahead_).substr(0, bytes);
}

std::string TextFile::read(std::size_t bytes) {
  if (!decoder_) return file_->read(bytes);
  std::string text(peek(bytes));
  ahead_.erase(0, text.size());
  return text;
}

}  // namespace cohist::io
