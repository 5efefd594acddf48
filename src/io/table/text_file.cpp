#include "src/io/table/text_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "cohist/error.hpp"

namespace cohist::io {
namespace {

constexpr std::size_t step_bytes = 256 << 10;

}  // namespace

TextFile::TextFile(File file, const std::optional<std::string>& encoding) : file_(std::move(file)) {
  if (const auto name = encoding ? encoding : marked_encoding(file_->peek(4)))
    decoder_.emplace(*name);
  if (!decoder_) size_ = file_->size();
  constexpr std::string_view mark = "\xef\xbb\xbf";
  if (std::string room; read(0, mark.size(), room) == mark) start_ = mark.size();
}

std::string_view TextFile::read(std::uint64_t offset, std::size_t bytes, std::string& room) {
  if (!size_) {
    const std::lock_guard lock(mutex_);
    fetch(offset + bytes);
    room.clear();
    for (const auto& [first, text] : held_) {
      if (first + text.size() > offset && room.size() < bytes)
        room.append(text, offset - std::min(offset, first), bytes - room.size());
    }
    return room;
  }
  bytes = std::min(bytes, *size_ - std::min(offset, *size_));
  if (room.size() < bytes) room.resize(bytes);
  return {room.data(), file_->read_at(offset, {room.data(), bytes})};
}

std::uint64_t TextFile::reach(std::uint64_t offset) {
  if (size_) return position_ = std::min(offset, *size_);
  const std::lock_guard lock(mutex_);
  fetch(offset);
  position_ = file_->position();
  return std::min(offset, fetched_);
}

void TextFile::forget_before(std::uint64_t offset) {
  const std::lock_guard lock(mutex_);
  while (!held_.empty() && held_.front().first + held_.front().second.size() <= offset)
    held_.pop_front();
}

void TextFile::fetch(std::uint64_t offset) {
  if (fetched_ < offset && fault_) std::rethrow_exception(fault_);  // or it might seem to end here
  try {
    while (fetched_ < offset && !file_->peek(1).empty()) {
      std::string text = decoder_ ? std::string() : file_->read(step_bytes);
      if (decoder_ && file_->skip(decoder_->decode(file_->peek(step_bytes), text)) == 0) {
        throw Error(
            fmt::format("byte {} does not fit its encoding; name the right one with --encoding",
                        file_->position()));
      }
      const std::uint64_t first = std::exchange(fetched_, fetched_ + text.size());
      held_.emplace_back(first, std::move(text));
    }
  } catch (...) {
    fault_ = std::current_exception();
    throw;
  }
}

}  // namespace cohist::io
