#include "src/io/label_image.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstring>
#include <functional>
#include <new>
#include <numeric>
#include <utility>

#include "cohist/error.hpp"
#include "src/core/sample_values.hpp"
#include "src/io/pixel_order.hpp"
#include "src/io/record_buffer.hpp"
#include "support/host.hpp"
#include "support/thread_pool.hpp"

namespace cohist::io {
namespace {

using Lengths = std::span<const std::uint64_t>;

/// A stack of one plane is that plane.
Lengths lengths_of(const Shape& shape) {
  Lengths lengths = shape.lengths;
  while (lengths.size() > 2 && lengths.front() == 1) lengths = lengths.subspan(1);
  return lengths;
}

/// As NumPy writes it.
std::string shape_text(const Shape& shape) {
  return fmt::format("({}{})", fmt::join(lengths_of(shape), ", "),
                     shape.lengths.size() == 1 ? "," : "");
}

std::string describe_shape(const Shape& shape) {
  if (shape.kind != Shape::Kind::headerless) return "the shape " + shape_text(shape);
  return shape.may_grow ? "no header" : fmt::format("{} headerless samples", shape.lengths.front());
}

Number product_of(Lengths lengths) {
  return std::accumulate(lengths.begin(), lengths.end(), Number{1}, std::multiplies<>());
}

bool labels_fit(const Shape& labels, const Shape& input) {
  const Lengths own = lengths_of(labels);
  const Lengths other = lengths_of(input);
  if (input.kind == Shape::Kind::headerless)
    return input.may_grow || product_of(own) == product_of(other);
  if (own.size() < 2 || other.size() < 2) return std::ranges::equal(own, other);
  if (!std::ranges::equal(own.last(2), other.last(2))) return false;
  const bool has_pages = labels.kind == Shape::Kind::pages || input.kind == Shape::Kind::pages;
  return input.may_grow || (has_pages && product_of(own) == product_of(other)) ||
         (own.size() <= other.size() && std::ranges::equal(own, other.last(own.size())));
}

}  // namespace

/// Puts one piece's labels in their places.
class LabelImage::Collector final : public Sink {
 public:
  Collector(LabelImage& image, const PixelOrder& order) : image_(image), order_(order) {}

  void add(std::size_t /*channel*/, const void* samples, std::size_t count,
           std::size_t stride) override {
    store({samples, image_.source_->contents().data_type, stride}, count, {});
  }
  void add_kept(std::size_t /*channel*/, const Strand& samples,
                std::span<const std::uint8_t> kept) override {
    store(samples, kept.size(), count_dropped(kept) > 0 ? kept : kept.first(0));
  }
  void add_records(const Strands& records) override {
    store(records.columns.front(), records.count, records.kept);
  }
  void add_missing(std::size_t /*count*/) override {
    throw Error("some of its labels are missing");
  }
  [[nodiscard]] bool wants(std::size_t /*channel*/) const override { return true; }
  [[nodiscard]] std::span<const std::size_t> joint_channels() const override { return {}; }

 private:
  void store(const Strand& labels, std::size_t count, std::span<const std::uint8_t> kept) {
    const bool is_native = labels.stored.byte_order == std::endian::native;
    const std::size_t size = size_of(image_.type_);
    if (order_.is_plain(spot) && is_native && labels.stride == 1 && kept.empty()) {
      std::memcpy(image_.labels_.get() + order_.start_of(spot) * size, labels.data, count * size);
      return;
    }
    order_.find_places(spot, count, places_);
    core::with_bits_of(image_.type_, [&]<class Bits>(Bits) {
      const Strand own = labels;
      std::byte* const to = image_.labels_.get();
      for (std::size_t index = 0; const std::uint64_t place : places_) {
        Bits bits =
            kernels::load<Bits>(static_cast<const std::byte*>(own.data), index++ * own.stride);
        if (!is_native) bits = kernels::byte_swapped(bits);
        std::memcpy(to + place * sizeof bits, &bits, sizeof bits);
      }
    });
    if (kept.empty()) return;
    const std::lock_guard lock(image_.kept_mutex_);
    image_.kept_.resize(image_.pixels_, 1);
    for (std::size_t index = 0; index < count; ++index) image_.kept_[places_[index]] = kept[index];
  }

  LabelImage& image_;
  const PixelOrder& order_;
  std::vector<std::uint64_t> places_;
};

LabelImage::LabelImage(const ReadOptions& options, const Shape& input)
    : options_{.marked = options.marked,
               .path = options.labels == "-" ? "" : options.labels.value(),
               .labels = options.labels},
      file_(std::make_shared<InputFile>(options.labels.value())),
      source_(open_source(file_, options_)),
      type_(source_->contents().data_type.type),
      shape_(source_->shape()) {
  const std::size_t channels = source_->contents().channels.size();
  if (channels == 1 && !core::is_floating(type_)) return;
  throw Error(fmt::format(
      "--labels needs one channel of integers, but it has {} of the shape {}; the input has {}",
      channels > 1 ? fmt::format("{} channels", channels)
                   : fmt::format("floats ({})", name_of(type_)),
      shape_text(shape_), describe_shape(input)));
}

void LabelImage::make_room() {
  const Number pixels = product_of(source_->shape().lengths);
  const Number bytes = pixels * static_cast<Number>(size_of(type_));
  if (2 * bytes > static_cast<Number>(support::physical_memory_bytes())) {
    throw Error(fmt::format(
        "labels are held whole, and its {:.0f} bytes are over half of this machine's memory",
        bytes));
  }
  pixels_ = static_cast<std::uint64_t>(pixels);
  std::byte* const before = labels_.release();
  void* const room = std::realloc(before, pixels_ * size_of(type_) + 1);
  labels_.reset(room != nullptr ? static_cast<std::byte*>(room) : before);
  if (room == nullptr) throw std::bad_alloc();
}

void LabelImage::load(unsigned threads) {
  if (!source_) return;
  make_room();
  const PixelOrder order(shape_);
  std::mutex source_mutex;
  bool has_ended = false;
  support::ThreadPool pool;
  const auto next = [&] {
    const std::lock_guard lock(source_mutex);
    if (std::exchange(has_ended, true) || pool.failed()) return Piece();
    Piece piece = source_->next();
    if (shape_.may_grow) make_room();
    has_ended = !piece.decode;
    return piece;
  };
  // Labels that may move as they grow can have only one writer.
  pool.run(shape_.may_grow ? 1 : threads, [&](unsigned) {
    Collector collector(*this, order);
    for (Piece piece; (piece = next()).decode;) piece.decode(collector);
  });
  file_->check_rest();
  shape_ = source_->shape();
  notes_ = source_->take_notes();
  source_.reset();
  file_.reset();
  if (kept_.empty()) return;
  kept_.resize(pixels(), 1);
  notes_.insert(
      fmt::format("{} of {} labels are marked as no data, and their pixels are left out; --ignore "
                  "none counts them",
                  count_dropped(kept_), pixels()));
}

void LabelImage::check_fits(const Shape& input) const {
  if (labels_fit(shape_, input)) return;
  throw Error(fmt::format("it has {}, but the labels in {} have the shape {}",
                          describe_shape(input), name_of_input(options_.labels.value()),
                          shape_text(shape_)));
}

}  // namespace cohist::io
