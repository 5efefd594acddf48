#include "src/cli/count_input.hpp"

#include <algorithm>
#include <atomic>
#include <mutex>
#include <utility>

#include "cohist/error.hpp"
#include "src/cli/console.hpp"
#include "src/cli/progress.hpp"
#include "src/core/number_text.hpp"
#include "src/core/sample_values.hpp"
#include "src/experiment/presets.hpp"
#include "src/report/wording.hpp"
#include "support/slices.hpp"
#include "support/waiting.hpp"

namespace cohist::cli {
namespace {

constexpr double quiet_seconds = 1;
constexpr double seconds_between_progress = 0.1;

/// There must be a positive sample.
template <class Bits>
Number least_positive(const Samples& samples) {
  const kernels::Keys<Bits> keys = core::keys_of<Bits>(samples.type);
  const bool swaps = samples.byte_order != std::endian::native;
  const auto first = static_cast<Bits>(keys.key(0) + 1);
  Bits least =
      keys.all_bits;  // keys from the first positive one on, so that the others wrap to the end
  std::mutex mutex;
  support::for_each_slice(samples.count, 1 << 22, [&](support::Range slice) {
    Bits own = keys.all_bits;
    for (std::uint64_t index = slice.begin; index < slice.end; ++index) {
      const Bits bits = kernels::load<Bits>(static_cast<const std::byte*>(samples.data), index);
      own = std::min(
          own, static_cast<Bits>(keys.key(swaps ? kernels::byte_swapped(bits) : bits) - first));
    }
    const std::lock_guard lock(mutex);
    least = std::min(least, own);
  });
  return core::value_of(samples.type, keys.bits(static_cast<Bits>(least + first)));
}

/// Whether no float has a fraction. Most that do are found out by their first few samples.
template <class Bits>
bool are_whole(const Samples& samples) {
  const auto has_fraction_in = [&](support::Range range) {
    for (std::uint64_t index = range.begin; index < range.end; ++index) {
      Bits bits = kernels::load<Bits>(static_cast<const std::byte*>(samples.data), index);
      if (samples.byte_order != std::endian::native) bits = kernels::byte_swapped(bits);
      const double value = kernels::RealSum::value_of(bits, samples.type);
      if (std::abs(value) < 0x1p53 &&
          static_cast<double>(static_cast<std::int64_t>(value)) != value)
        return true;
    }
    return false;
  };
  std::atomic has_fraction = has_fraction_in({0, std::min<std::uint64_t>(samples.count, 64)});
  if (has_fraction) return false;
  support::for_each_slice(samples.count, 1 << 20, [&](support::Range slice) {
    if (has_fraction_in(slice)) has_fraction = true;
  });
  return !has_fraction;
}

}  // namespace

CountInput::CountInput(const CountRequest& request)
    : request_(request),
      rules_(request.axes.rules(std::max(
          {request.reading.columns.size(), request.reading.channels.size(), std::size_t{1}}))) {
  if (request.preset) {
    contents_ = {{preset_.emplace(*request.preset).samples().type, std::endian::native}};
    rules_.front() = rules_.front().over(experiment::find_preset(*request.preset).axis);
  } else if (request.files.empty()) {
    throw InvalidArgument("FILE or --preset is required (see cohist count --help)");
  } else {
    contents_ = reader_.emplace(request.files, request.reading).contents();
  }
}

std::vector<Extent> CountInput::find_extents(Engine& engine) {
  keep_samples([](const io::Block&) {
    throw Error(
        "a pipe cannot be read twice, and its samples are over the 256 MiB that are held while the "
        "range is found; give --range LO HI");
  });
  are_whole_.assign(contents_.fields.size(), request_.presentation.draws());
  std::vector<Extent> extents(contents_.fields.size());
  std::ranges::transform(contents_.fields, extents.begin(),
                         [](const io::Field& field) { return Extent{field.type}; });
  for_each_block("finding the range", [&](const io::Block& block) {
    for (std::size_t axis = 0; axis < block.columns.size(); ++axis) {
      const Samples& column = block.columns[axis];
      Extent own = engine.extent(column, request_.options);
      if (are_whole_[axis] && core::is_floating(column.type))
        are_whole_[axis] = core::with_bits_of(
            column.type, [&]<class Bits>(Bits) { return are_whole<Bits>(column); });
      if (rules_[axis].logarithmic && own.max <= 0) continue;
      if (rules_[axis].logarithmic && own.min <= 0) {
        own.min = core::with_bits_of(
            own.type, [&]<class Bits>(Bits) { return least_positive<Bits>(column); });
      }
      extents[axis] = {own.type, std::min(extents[axis].min, own.min),
                       std::max(extents[axis].max, own.max)};
    }
  });
  return extents;
}

void CountInput::keep_samples(io::TakeBlock take_lost) {
  if (has_read_ || !reader_ || (reader_->lies_in_place() && reader_->bytes())) return;
  kept_.emplace();
  if (!reader_->bytes()) take_lost_ = std::move(take_lost);
}

bool CountInput::is_at_hand() const {
  if (preset_)
    return preset_->samples().count * size_of(preset_->samples().type) <= io::buffer_limit_bytes;
  return kept_ ||
         (reader_->lies_in_place() && reader_->bytes().value_or(~0ULL) <= io::buffer_limit_bytes);
}

void CountInput::keep(const io::Block& block) {
  if (!kept_) return take_lost_ ? take_lost_(block) : void();
  Kept& kept = kept_->emplace_back(Kept{block, {}});
  const auto copy = [&](Samples& samples) {
    const auto* const first = static_cast<const std::byte*>(samples.data);
    const std::uint64_t bytes = samples.count * size_of(samples.type);
    kept_bytes_ += bytes;
    if (kept_bytes_ <= io::buffer_limit_bytes)
      samples.data = kept.copies.emplace_back(first, first + bytes).data();
  };
  std::ranges::for_each(kept.block.columns, copy);
  if (kept.block.weights) copy(*kept.block.weights);
  if (kept_bytes_ <= io::buffer_limit_bytes) return;
  for (std::size_t index = 0; take_lost_ && index < kept_->size(); ++index)
    take_lost_((*kept_)[index].block);
  kept_.reset();
}

void CountInput::for_each_block(const char* purpose, const io::TakeBlock& take) {
  if (std::exchange(has_read_, true) && kept_) {
    for (const Kept& kept : *kept_) take(kept.block);
    return;
  }
  std::uint64_t ignored = 0;
  read(purpose, [&](const io::Block& block) {
    ignored += block.ignored - block.weightless;
    keep(block);
    take(block);
  });
  if (reader_ && !std::exchange(has_said_notes_, true)) say_notes(ignored);
}

void CountInput::say_notes(std::uint64_t ignored) const {
  std::ranges::for_each(reader_->notes(), say);
  const io::ReadOptions& reading = request_.reading;
  if (ignored == 0 && (reading.ignore || reading.ignores_marked)) {
    say(fmt::format("--ignore {} matched no sample",
                    reading.ignore ? core::exact_text(*reading.ignore) : "nodata"));
  }
}

void CountInput::read(const char* purpose, const io::TakeBlock& take) {
  if (preset_) return take({0, {preset_->samples()}});
  ProgressBar bar;
  const support::Stopwatch clock;
  double next_seconds = quiet_seconds;
  const auto show = [&](std::uint64_t bytes) {
    const double seconds = clock.seconds();
    if (seconds < next_seconds || bytes == 0) return;
    next_seconds = seconds + seconds_between_progress;
    const std::string what = fmt::format("{}, {}", purpose, report::size_text(bytes));
    if (!reader_->bytes()) return bar.show(what);
    const double part =
        std::min(static_cast<double>(bytes) / static_cast<double>(*reader_->bytes()), 1.0);
    bar.show(part, what, seconds * (1 - part) / part);
  };
  const unsigned threads = request_.options.threads.value_or(0);
  reader_->read(threads > 0 ? threads : support::usable_cores(), take, show);
}

}  // namespace cohist::cli
