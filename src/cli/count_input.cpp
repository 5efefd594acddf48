#include "src/cli/count_input.hpp"

#include <algorithm>
#include <mutex>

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
  if (reader_ && (!reader_->lies_in_place() || !reader_->bytes())) kept_.emplace();
  std::vector<Extent> extents(contents_.fields.size());
  std::ranges::transform(contents_.fields, extents.begin(),
                         [](const io::Field& field) { return Extent{field.type}; });
  read("finding the range", [&](const io::Block& block) {
    keep(block);
    for (std::size_t axis = 0; axis < block.columns.size(); ++axis) {
      const Samples& column = block.columns[axis];
      Extent own = engine.extent(column, request_.options);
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

void CountInput::keep(const io::Block& block) {
  if (!kept_) return;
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
  if (!reader_->bytes()) {
    throw Error(
        "a pipe cannot be read twice, and its samples are over the 256 MiB that are held while the "
        "range is found; give --range LO HI");
  }
  kept_.reset();
}

void CountInput::for_each_block(const io::TakeBlock& take) {
  std::uint64_t ignored = 0;
  const io::TakeBlock tally_and_take = [&](const io::Block& block) {
    ignored += block.ignored - block.weightless;
    take(block);
  };
  if (kept_) {
    for (const Kept& kept : *kept_) tally_and_take(kept.block);
  } else {
    read("counting", tally_and_take);
  }
  if (!reader_) return;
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
