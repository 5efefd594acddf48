#include "src/cli/count_input.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "cohist/error.hpp"
#include "src/cli/console.hpp"
#include "src/cli/progress.hpp"
#include "src/experiment/presets.hpp"
#include "src/io/group_keys.hpp"
#include "src/report/wording.hpp"
#include "support/slices.hpp"
#include "support/waiting.hpp"

namespace cohist::cli {
namespace {

// Many groups take far more memory and time in passes than their values do at once.
constexpr std::uint64_t grouped_spool_bytes = std::uint64_t{1} << 30;

constexpr double quiet_seconds = 1;
constexpr double seconds_between_progress = 0.1;

}  // namespace

CountInput::CountInput(const CountRequest& request)
    : request_(request),
      rules_(request.axes.rules(
          std::max({request.reading.measures_columns ? 1 : request.reading.columns.size(),
                    request.reading.channels.size(), std::size_t{1}}))) {
  support::slice_threads = request.options.threads.value_or(0);
  if (request.preset) {
    contents_ = {{preset_.emplace(*request.preset).samples().type, std::endian::native}};
    rules_.front() = rules_.front().over(experiment::find_preset(*request.preset).axis);
  } else if (request.files.empty()) {
    throw InvalidArgument("FILE or --preset is required; --help lists the flags");
  } else {
    io::ReadOptions reading = request.reading;
    if (!reading.group_by.empty()) reading.keys = keys_ = std::make_shared<io::GroupKeys>();
    contents_ = reader_.emplace(request.files, reading).contents();
  }
}

bool CountInput::is_at_hand() const {
  if (preset_)
    return preset_->samples().count * size_of(preset_->samples().type) <= io::buffer_limit_bytes;
  return is_held() ||
         (reader_->lies_in_place() && reader_->bytes().value_or(~0ULL) <= io::buffer_limit_bytes);
}

query::SpoolLimits CountInput::spool_limits() const {
  const std::uint64_t bytes = has_groups() ? grouped_spool_bytes : io::buffer_limit_bytes;
  if (!can_repeat()) return {bytes, query::SpoolLimits::part_if_needed};
  return {has_groups() || (reader_ && !reader_->lies_in_place()) ? bytes : 0};
}

void CountInput::read(const query::TakeBlock& take) {
  census_.assign(contents_.channels.size(), {});
  const auto hand_on = [&](const io::Block& read) {
    Census& own = census_[read.channel];
    own.ignored += read.ignored;
    query::Block block{.records = {}, .channel = read.channel};
    for (const Samples& column : read.columns) block.records.columns.push_back(array(column));
    const std::vector<float> nans(read.weights ? read.missing : 0, NAN);
    if (read.weights) {
      block.records.weights = array(*read.weights);
      block.records.columns.resize(rules_.size(), array(nans));
    } else {
      own.missing += read.missing;
    }
    own.in_blocks += query::records_in(block.records);
    if (read.groups) {
      if (block.records.columns.empty())
        block.channel += census_.size() * (read.missing > 0 ? 1 : 2);
      block.records.columns.insert(block.records.columns.begin(), array(*read.groups));
    }
    if (!block.records.columns.empty()) take(block);
  };
  if (preset_) return hand_on({0, {preset_->samples()}});
  read_files(hand_on);
  if (std::exchange(says_notes, false)) std::ranges::for_each(reader_->notes(), say);
}

void CountInput::read_files(const io::TakeBlock& take) {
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
  reader_->read(support::most_slices(), take, show);
}

}  // namespace cohist::cli
