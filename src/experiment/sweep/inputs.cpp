#include "src/experiment/sweep/inputs.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <mutex>
#include <utility>

#include "cohist/error.hpp"
#include "src/report/wording.hpp"
#include "support/slices.hpp"

namespace cohist::experiment::sweep {
namespace {

/// Each slice is a plain serial count.
Reference count_in_slices(const Axis& axis, const Samples& samples) {
  Reference all(axis);
  std::mutex mutex;
  const std::uint64_t least = std::max<std::uint64_t>(8 * axis.bins(), 1 << 18);
  support::for_each_slice(samples.count, least, [&](support::Range slice) {
    Reference part(axis);
    part.add({static_cast<const std::byte*>(samples.data) + slice.begin * size_of(samples.type),
              slice.size(), samples.type, samples.byte_order});
    const std::lock_guard lock(mutex);
    all += part;
  });
  return all;
}

}  // namespace

Inputs::Inputs(Source source, const Grid& grid, int device)
    : source_(std::move(source)), device_(device) {
  const std::size_t sample_bytes = size_of(source_.type());
  for (const std::string& size : grid[Setting::size]) {
    const std::uint64_t bytes = std::stoull(size);
    if (bytes % sample_bytes != 0) {
      throw InvalidArgument(
          fmt::format("--size {} is not whole {}-byte samples", bytes, sample_bytes));
    }
    most_samples_ = std::max(most_samples_, bytes / sample_bytes);
  }
  if (source_.file && most_samples_ > source_.file->count) {
    throw InvalidArgument(fmt::format("--size {} is more than the file's {} bytes of samples",
                                      most_samples_ * sample_bytes,
                                      source_.file->count * sample_bytes));
  }
  const auto pinned = static_cast<std::size_t>(std::ranges::count(grid[Setting::place], "pinned"));
  const std::size_t copies = grid[Setting::distribution].size() * (pinned + (source_.file ? 0 : 1));
  if (copies > 0 &&
      most_samples_ * sample_bytes > support::physical_memory_bytes() / 4 * 3 / copies) {
    throw Error(fmt::format(
        "the sweep would keep {} x {} in memory, which is over three quarters of this machine's",
        copies, report::size_text(most_samples_ * sample_bytes)));
  }
}

Inputs::Input Inputs::of(const Point& point, Engine& engine) {
  Samples on_host = pageable(point[Setting::distribution]);
  const auto place = report::parse_name<Memory>("place", point[Setting::place]);
  Samples samples = placed_
                        .try_emplace({point[Setting::distribution], point[Setting::place]}, on_host,
                                     place, device_)
                        .first->second.samples();
  samples.count = on_host.count = std::stoull(point[Setting::size]) / size_of(samples.type);
  return {samples, reference(point, on_host, engine)};
}

Samples Inputs::pageable(const std::string& distribution) {
  if (source_.file)
    return {source_.file->data, most_samples_, source_.type(), source_.file->byte_order};
  support::Pages& pages = generated_[distribution];
  if (pages.size() == 0) {
    GeneratorSpec spec = source_.spec;
    spec.distribution = parse_distribution(distribution);
    pages = support::Pages(most_samples_ * size_of(source_.type()));
    generate(spec, 0, most_samples_, pages.data());
  }
  return {pages.data(), most_samples_, source_.type(), source_.spec.data_type.byte_order};
}

const Reference& Inputs::reference(const Point& point, const Samples& samples, Engine& engine) {
  const std::array key{point[Setting::distribution], point[Setting::size], point[Setting::bins]};
  if (const auto known = references_.find(key); known != references_.end()) return known->second;
  AxisRule rule = source_.axis;
  if (rule.bins) rule.bins = std::stoull(point[Setting::bins]);
  const Axis axis = rule.axis(samples.type, [&] { return engine.extent(samples); });
  return references_.emplace(key, count_in_slices(axis, samples)).first->second;
}

}  // namespace cohist::experiment::sweep
