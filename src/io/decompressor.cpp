#include "src/io/decompressor.hpp"

#include <fmt/format.h>

#ifdef COHIST_GZIP
#define ZLIB_CONST
#include <zlib.h>
#endif
#ifdef COHIST_ZSTD
#include <zstd.h>
#endif

#include <algorithm>
#include <array>
#include <new>

#include "cohist/error.hpp"

namespace cohist::io {
namespace {

#ifdef COHIST_GZIP
class Gzip final : public Decompressor {
 public:
  Gzip() : Decompressor("gzip") {
    constexpr int with_gzip_header = 16;
    if (inflateInit2(&stream_, MAX_WBITS + with_gzip_header) != Z_OK) throw std::bad_alloc();
  }
  ~Gzip() override { inflateEnd(&stream_); }

 private:
  Step step(std::string_view stored, std::span<char> bytes) override {
    // Tapes and tar pad a file with zeros.
    if (stream_.total_in == 0 && stored.starts_with('\0'))
      return {std::min(stored.find_first_not_of('\0'), stored.size()), 0, is_whole_};
    if (stream_.total_in == 0) {
      extra_ = {};
      header_.extra = extra_.data();
      header_.extra_max = static_cast<uInt>(extra_.size());
      inflateGetHeader(&stream_, &header_);
    }
    bytes = bytes.first(std::min<std::size_t>(bytes.size(), 1 << 30));
    stream_.next_in = reinterpret_cast<const Bytef*>(stored.data());
    stream_.avail_in = static_cast<uInt>(stored.size());
    stream_.next_out = reinterpret_cast<Bytef*>(bytes.data());
    stream_.avail_out = static_cast<uInt>(bytes.size());
    const int code = inflate(&stream_, Z_NO_FLUSH);
    Step done{stored.size() - stream_.avail_in, bytes.size() - stream_.avail_out};
    if (code == Z_STREAM_END) {
      // bgzip ends a file with an empty member, so even a cut between two members shows.
      done.may_end = is_whole_ = stream_.total_out == 0 || extra_[0] != 'B' || extra_[1] != 'C';
      inflateReset(&stream_);
    } else if (code != Z_OK && code != Z_BUF_ERROR) {
      done.fault = stream_.msg != nullptr ? stream_.msg : zError(code);
    }
    return done;
  }

  z_stream stream_{};
  gz_header header_{};
  std::array<Bytef, 2> extra_{};  // the start of a header's extra field
  bool is_whole_ = false;
};
#endif

#ifdef COHIST_ZSTD
class Zstd final : public Decompressor {
 public:
  Zstd() : Decompressor("zstd") {
    if (!context_) throw std::bad_alloc();
    // For files from zstd --long.
    ZSTD_DCtx_setParameter(context_.get(), ZSTD_d_windowLogMax,
                           ZSTD_dParam_getBounds(ZSTD_d_windowLogMax).upperBound);
  }

 private:
  Step step(std::string_view stored, std::span<char> bytes) override {
    ZSTD_inBuffer in{stored.data(), stored.size(), 0};
    ZSTD_outBuffer out{bytes.data(), bytes.size(), 0};
    const std::size_t code = ZSTD_decompressStream(context_.get(), &out, &in);
    return {in.pos, out.pos, code == 0,
            ZSTD_isError(code) != 0 ? ZSTD_getErrorName(code) : nullptr};
  }

  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context_{ZSTD_createDCtx(), ZSTD_freeDCtx};
};
#endif

}  // namespace

bool is_zstd(std::string_view head) {
  const bool is_skippable = head.size() >= 4 && head[0] >> 4 == 5 && head.substr(1, 3) == "*M\x18";
  return is_skippable || head.starts_with("\x28\xb5\x2f\xfd");
}

std::unique_ptr<Decompressor> Decompressor::for_head([[maybe_unused]] std::string_view head) {
#ifdef COHIST_GZIP
  if (is_gzip(head)) return std::make_unique<Gzip>();
#endif
#ifdef COHIST_ZSTD
  if (is_zstd(head)) return std::make_unique<Zstd>();
#endif
  return nullptr;
}

std::vector<std::string_view> Decompressor::names() {
  return {
#ifdef COHIST_GZIP
      "gzip",
#endif
#ifdef COHIST_ZSTD
      "zstd",
#endif
  };
}

std::size_t Decompressor::read(InputFile& stored, std::span<char> bytes) {
  while (fault_.empty()) {
    const std::string_view next = stored.peek_some();
    if (next.empty() && may_end_) return 0;
    const Step done = step(next, bytes);
    progress_ += stored.skip(done.taken);
    may_end_ = done.may_end;
    if (done.fault != nullptr) {
      fault_ = fmt::format("damaged ({})", done.fault);
    } else if (done.given > 0) {
      return done.given;
    } else if (next.empty() && !may_end_) {
      fault_ = "truncated";
    }
  }
  throw Error(fmt::format("the {} file is {}; copy or compress it again", name_, fault_));
}

}  // namespace cohist::io
