#include "tests/harness/stand_in.hpp"

#include <algorithm>
#include <cstring>
#include <deque>
#include <future>
#include <map>
#include <mutex>
#include <thread>
#include <utility>

#include "cohist/error.hpp"
#include "kernels/cpu/extent.hpp"
#include "kernels/cpu/row_selector.hpp"
#include "kernels/cpu/totals.hpp"
#include "src/engine/tuning.hpp"
#include "support/waiting.hpp"
#include "tests/harness/thread_grid.hpp"

namespace cohist::test {
namespace {

using engine::Poll;
using Launch = std::shared_future<void>;

constexpr std::size_t piece_cells = 170 * kernels::whole_cells_words;

// A GPU's clock has nothing to do with the host's.
constexpr std::uint64_t clock_lead = 1'700'000'000'000'000'000;

bool is_done(const Launch& launch) {
  return launch.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
}

template <class Sum>
void add_to_cell(std::vector<std::uint64_t>& totals, kernels::Cell cell, const Sum& sum) {
  if (cell != kernels::no_cell)
    kernels::add_sum(&totals.at(std::size_t{cell} * kernels::words_in<Sum>), sum);
}

/// Goes through a layout's stages alone.
struct StandInRecord {
  template <class Bits>
  [[nodiscard]] Bits read(const kernels::Operand& operand) const {
    const Bits bits =
        buffer != nullptr
            ? kernels::load<Bits>(buffer + operand.buffer_offset, number - first_in_buffer)
            : kernels::load<Bits>(operand.data + layout.shape.offset_of(number, operand.strides),
                                  0);
    return operand.swap_bytes ? kernels::byte_swapped(bits) : bits;
  }

  [[nodiscard]] std::uint64_t read_any(const kernels::Operand& operand) const {
    return kernels::with_bits_of(
        operand.bytes, [&]<class Bits>(Bits) -> std::uint64_t { return read<Bits>(operand); });
  }

  [[nodiscard]] kernels::Place place() const {
    for (unsigned mask = 0; mask < layout.mask_count; ++mask) {
      if ((read<std::uint8_t>(layout.mask(mask)) != 0) != layout.mask_keeps[mask])
        return kernels::masked_out;
    }
    kernels::Place place = 0;
    for (unsigned axis = 0; axis < layout.axis_count; ++axis) {
      const kernels::AxisStage& stage = layout.axes[axis];
      const kernels::Cell cell =
          stage.labels.entries != nullptr
              ? stage.labels.slot_of(read_any(layout.operands[axis]))
              : std::visit(
                    [&]<class Binner>(const Binner& binner) {
                      return binner.cell(read<typename Binner::Bits>(layout.operands[axis]));
                    },
                    stage.binner);
      place =
          kernels::refine(place, stage.slot_of_cell != nullptr ? stage.slot_of_cell[cell] : cell,
                          stage.bins, stage.stride);
    }
    return place;
  }

  void add_to(std::vector<std::uint64_t>& totals,
              std::map<kernels::Cell, kernels::Cell>& filled) const {
    const auto row = static_cast<std::size_t>(layout.shape.offset_of(number, layout.row_strides));
    const auto group = static_cast<kernels::Cell>(row + kernels::cell_of(place(), layout.row_bins));
    if (layout.summing == kernels::Summing::counts) {
      ++totals.at(group);
      return;
    }
    kernels::with_bits_of(layout.numbers().bytes, [&]<class Bits>(Bits) {
      const Bits bits = read<Bits>(layout.numbers());
      const std::uint64_t key = layout.values.keys.key(bits);
      if (const kernels::Runs& runs = layout.values.runs; runs.values != nullptr) {
        const kernels::Cell run = runs.run_of(
            layout.values.brackets != nullptr ? layout.values.bucket_cell(group, key) : group);
        if (run == kernels::no_cell) return;
        const std::size_t entry = runs.starts[run] + filled[run]++;
        reinterpret_cast<Bits*>(runs.values)[entry] = bits;
        if (layout.weighs_values) {
          const std::uint64_t weight = read_any(layout.weights());
          std::memcpy(runs.weights + entry * layout.weights().bytes, &weight,
                      layout.weights().bytes);
        }
        ++totals.at(0);
        return;
      }
      if (const kernels::KeySet set = layout.values.distinct; set.size > 0) {
        if (place() != kernels::masked_out && set.insert(totals.data(), key))
          ++totals.at(set.size + 1);
        return;
      }
      if (layout.weighs_values) return add_weighted(group, bits, totals);
      if (layout.summing == kernels::Summing::buckets)
        return add_to_cell(totals, layout.values.bucket_cell(group, key), kernels::Bucket::of(key));
      if (layout.window.skips_nan && key > layout.values.keys.last_number) return;
      add_term(group, key, layout.window.term_of(bits, layout.numbers().type), totals);
    });
  }

  template <class Bits>
  void add_weighted(kernels::Cell group, Bits value, std::vector<std::uint64_t>& totals) const {
    const kernels::ValueStage& stage = layout.values;
    const std::uint64_t key = stage.keys.key(value);
    const kernels::Cell cell = stage.brackets != nullptr ? stage.bucket_cell(group, key) : group;
    if (place() == kernels::masked_out || cell == kernels::no_cell) return;
    const double weight = kernels::with_bits_of(layout.weights().bytes, [&]<class Own>(Own) {
      return kernels::double_of(read<Own>(layout.weights()), layout.weights().type);
    });
    const bool is_skipped = layout.weighing.skips_nan && key > stage.keys.last_number;
    if (kernels::is_refused(weight, is_skipped))
      return add_term(layout.refused_cell(), key, {}, totals);
    if (is_skipped) return;
    const double summand = layout.weighing.summand_of(weight, value, layout.numbers().type, cell);
    add_term(cell, key, layout.window.term_of(summand), totals);
  }

  void add_term(kernels::Cell group, std::uint64_t key, kernels::Term term,
                std::vector<std::uint64_t>& totals) const {
    const kernels::Window& window = layout.window;
    if (term.exponent != 0)
      totals.at(layout.words_of_cells() + term.exponent / window.flag_exponents) = 1;
    if (window.place_of(term) >= window.planes) return;
    kernels::with_exact_sum_of(layout.summing, [&]<class Sum>(Sum) {
      add_to_cell(totals, group * window.planes + window.place_of(term),
                  Sum::of_term(key, term.value.wide()));
    });
  }

  const kernels::RecordLayout& layout;
  std::uint64_t number;
  const std::byte* buffer;
  std::uint64_t first_in_buffer;
};

class StandInGpu final : public engine::Gpu {
 public:
  StandInGpu(StandInPlatform& platform, int device)
      : platform_(platform), info_(platform.gpus().at(static_cast<std::size_t>(device))) {}

  [[nodiscard]] const GpuInfo& info() const override { return info_; }

  void prepare(const engine::Job& job, const engine::GpuKernel& kernel) override {
    platform_.count_call();
    job_ = &job;
    kernel_ = kernel;
    totals_.assign(job.totals.gpu_words, 0);
    queues_.resize(std::max(job.plan.staging_queues(), 1U));
    for (Queue& queue : queues_) {
      if (job.plan.staging_queues() > 0)
        queue.buffers.resize(engine::queue_depth * tuning::queue_buffer_bytes);
    }
    launches_.clear();
    filled_.clear();
  }

  std::uint64_t* shared_histogram() override {
    platform_.count_call();
    managed_.resize(engine::max_shared_words, 99);  // CUDA zeroes nothing
    return managed_.data();
  }

  std::byte* ring_buffers() override {
    platform_.count_call();
    ring_buffers_.resize(support::StagingRing::all_bytes);
    return ring_buffers_.data();
  }

  [[nodiscard]] std::uint64_t max_launch_bytes() const override { return 100'000; }

  unsigned in_flight(unsigned queue) override {
    std::deque<Launch>& launches = queues_.at(queue).launches;
    while (!launches.empty() && is_done(launches.front())) launches.pop_front();
    return static_cast<unsigned>(launches.size());
  }

  std::byte* buffer(unsigned queue) override {
    return &queues_.at(queue).buffers.at(queues_[queue].launched % engine::queue_depth *
                                         tuning::queue_buffer_bytes);
  }

  void launch(unsigned queue, support::Range samples) override {
    if (in_flight(queue) >= engine::queue_depth) throw std::logic_error("the lane is full");
    const std::byte* const staged = job_->plan.staged ? buffer(queue) : nullptr;
    enqueue(queue, Activity::count, samples.size(),
            [this, samples, staged] { add(samples, staged); });
  }

  [[nodiscard]] unsigned claiming_blocks(std::uint64_t /*samples*/) const override {
    return ThreadGrid::usual_blocks;
  }

  support::ClaimingGrid& grid() override { return grid_; }

  void launch_claiming(const support::BlockSetup& setup) override {
    ++platform_.claiming_launches;
    enqueue(0, Activity::count, 0, [this, setup] {
      std::array<int, ThreadGrid::usual_blocks> pieces{};
      ThreadGrid::run_blocks(setup, ThreadGrid::usual_blocks,
                             [&](unsigned block, const std::byte* staged, support::Range range) {
                               add(range, staged);
                               ++pieces.at(block);
                             });
      platform_.most_pieces_of_a_block =
          std::max<int>(platform_.most_pieces_of_a_block, std::ranges::max(pieces));
    });
    if (platform_.launches_block) queues_.front().launches.back().wait();
  }

  void publish(std::uint64_t* cells) override {
    enqueue(0, Activity::merge, 0,
            [this, cells] { kernels::cpu::add_words(job_->totals.summing, totals_, cells); });
  }

  bool is_idle() override { return in_flight(0) == 0; }

  void wait(const Poll& poll) override {
    platform_.count_call();
    for (unsigned queue = 0; queue < queues_.size(); ++queue) {
      support::wait_until([&] {
        poll();
        return in_flight(queue) == 0;
      });
    }
  }

  std::span<const std::uint64_t> collect(std::size_t first, const Poll& poll) override {
    wait(poll);
    platform_.count_call();
    return std::span(totals_).subspan(first, std::min(totals_.size() - first, piece_cells));
  }

  void move_bins(engine::DeviceBins destination, const Poll& poll) override {
    wait(poll);
    for (std::size_t first = 1; first < totals_.size(); first += destination.row_bins + 4)
      destination.counts = std::copy_n(&totals_[first], destination.row_bins, destination.counts);
  }

  std::vector<engine::Launch> launches() override {
    std::vector<engine::Launch> all = launches_;
    for (engine::Launch& launch : all) {
      launch.start += clock_lead;
      launch.end += clock_lead;
    }
    for (support::BlockLog& block :
         job_->plan.blocks_claim ? grid_.logs() : std::span<support::BlockLog>()) {
      for (support::Interval& interval : std::span(block.intervals).first(block.length)) {
        interval.start += clock_lead;
        interval.end += clock_lead;
      }
    }
    return all;
  }

  void abandon() noexcept override {
    grid_.abandon();
    drain();
  }

 private:
  struct Queue {
    std::deque<Launch> launches;
    std::size_t launched = 0;
    std::vector<std::byte> buffers;
  };

  void drain() {
    for (Queue& queue : queues_) {
      for (const Launch& launch : queue.launches) launch.wait();
      queue.launches.clear();
    }
  }

  void enqueue(unsigned queue_index, Activity activity, std::uint64_t samples,
               std::function<void()> kernel) {
    platform_.count_call();
    Queue& queue = queues_.at(queue_index);
    Launch previous = queue.launches.empty() ? Launch() : queue.launches.back();
    ++platform_.running_kernels;
    ++queue.launched;
    queue.launches.push_back(
        std::async(std::launch::async, [this, previous,
                                        noted = engine::Launch{activity, samples,
                                                               support::nanoseconds()},
                                        kernel = std::move(kernel)]() mutable {
          if (previous.valid()) std::exchange(previous, {}).wait();
          std::this_thread::sleep_for(platform_.launch_delay);
          noted.start = support::nanoseconds();
          kernel();
          noted.end = support::nanoseconds();
          keep(noted);
          --platform_.running_kernels;
        }).share());
  }

  void keep(const engine::Launch& launch) {
    const std::lock_guard lock(totals_mutex_);
    launches_.push_back(launch);
  }

  void add(support::Range range, const std::byte* staged) {
    std::this_thread::sleep_for(platform_.chunk_delay);
    if (platform_.loses_samples) --range.end;
    const std::lock_guard lock(totals_mutex_);
    std::visit([&](const auto& kernel) { add(kernel, range, staged); }, kernel_);
  }

  void add(const engine::CountRecords& /*kernel*/, support::Range range, const std::byte* staged) {
    const auto& layout = std::get<kernels::RecordLayout>(job_->input.arrays);
    for (std::uint64_t record = range.begin; record < range.end; ++record) {
      StandInRecord{layout, record, staged, range.begin}.add_to(totals_, filled_);
    }
  }

  void add(const engine::CountSamples& kernel, support::Range range, const std::byte* staged) {
    const kernels::Counting counting =
        kernel.binning->counting_of(std::get<Samples>(job_->input.arrays));
    const std::byte* const samples = staged != nullptr ? staged : at(range.begin);
    std::visit(
        [&]<class Binner>(const Binner& binner) {
          for (std::uint64_t index = 0; index < range.size(); ++index) {
            const auto bits = kernels::load<typename Binner::Bits>(samples, index);
            ++totals_.at(binner.cell(counting.swap_bytes ? kernels::byte_swapped(bits) : bits));
          }
        },
        counting.binner);
  }

  void add(const engine::FindExtent& kernel, support::Range range, const std::byte* /*staged*/) {
    constexpr auto set = kernels::cpu::InstructionSet::portable;
    const auto* const layout = std::get_if<kernels::RecordLayout>(&job_->input.arrays);
    const kernels::KeyExtent found =
        layout != nullptr
            ? kernels::cpu::find_extent(kernel.scan, set, *layout, kernel.column, range)
            : kernels::cpu::find_extent(kernel.scan, set, at(range.begin), range.size());
    kernels::cpu::add_words(kernels::Summing::maxima, found.words(), totals_.data());
  }

  void add(const engine::SiftSamples& kernel, support::Range range, const std::byte* staged) {
    const kernels::FewBrackets& sieve = *kernel.sieve;
    kernels::with_bits_of(sieve.sample_bytes, [&]<class Bits>(Bits) {
      for (std::uint64_t index = 0; index < range.size(); ++index) {
        const Bits bits = kernels::load<Bits>(staged != nullptr ? staged : at(range.begin), index);
        const Bits key = sieve.keys.key(sieve.swap_bytes ? kernels::byte_swapped(bits) : bits);
        add_to_cell(totals_, sieve.cell(key), kernels::Bucket::of(key));
        if (sieve.cell(key) != kernels::no_cell && totals_.at(sieve.kept_word()) < sieve.kept.room)
          reinterpret_cast<Bits*>(sieve.kept.values)[totals_[sieve.kept_word()]++] =
              sieve.keys.bits(key);
        for (unsigned one = 0; one < sieve.count; ++one) {
          if (key < sieve.brackets.at(one).first)
            add_to_cell(totals_, sieve.first_below_cell + one, kernels::Bucket{1, 0, 0});
        }
      }
    });
  }

  void add(const engine::SelectRows& kernel, support::Range range, const std::byte* /*staged*/) {
    const auto selector = std::make_unique<kernels::cpu::RowSelector>();
    selector->start(std::get<kernels::RecordLayout>(job_->input.arrays), *kernel.wanted,
                    kernels::cpu::InstructionSet::portable, totals_.data());
    selector->select_rows(range);
    selector->finish();
  }

  [[nodiscard]] const std::byte* at(std::uint64_t sample) const {
    const auto& samples = std::get<Samples>(job_->input.arrays);
    return static_cast<const std::byte*>(samples.data) + sample * size_of(samples.type);
  }

  StandInPlatform& platform_;
  GpuInfo info_;
  const engine::Job* job_ = nullptr;
  engine::GpuKernel kernel_;
  std::mutex totals_mutex_;
  std::vector<std::uint64_t> totals_;
  std::map<kernels::Cell, kernels::Cell> filled_;
  std::vector<std::uint64_t> managed_;
  std::vector<std::byte> ring_buffers_;
  ThreadGrid grid_device_{{.before_call = [this] { platform_.count_call(); },
                           .is_idle = [this] { return is_idle(); },
                           .drain = [this] { drain(); },
                           .watchdog = [this] { return platform_.watchdog; }}};
  support::ClaimingGrid grid_{grid_device_};
  std::vector<engine::Launch> launches_;  // under the mutex
  std::deque<Queue> queues_;
};

}  // namespace

engine::InputLocation StandInPlatform::locate(const void* /*data*/, std::size_t /*bytes*/) {
  return {memory, 0, managed};
}

std::vector<GpuInfo> StandInPlatform::gpus() {
  if (!present) throw DeviceError("the stand-in is away");
  std::vector<GpuInfo> all(
      devices, {.name = "stand-in", .concurrent_managed_access = concurrent_managed_access});
  for (int device = 0; GpuInfo & gpu : all) gpu.device = device++;
  return all;
}

bool StandInPlatform::is_started(int /*device*/) {
  return started;
}

std::unique_ptr<engine::Gpu> StandInPlatform::open(int device) {
  if (while_opening) while_opening();
  auto gpu = std::make_unique<StandInGpu>(*this, device);
  ++opened;
  return gpu;
}

engine::Pin StandInPlatform::pin(engine::Bytes /*memory*/, int /*device*/) {
  throw DeviceError("the stand-in pins nothing");
}

engine::Scratch StandInPlatform::allocate(std::size_t bytes, int /*device*/) {
  return {support::zeroed<std::byte>(bytes).release(), support::Free()};
}

void StandInPlatform::copy(engine::Bytes from, std::byte* to, int /*device*/) {
  std::ranges::copy(from, to);
}

void StandInPlatform::count_call() {
  if (calls++ == failing_call) throw DeviceError("the stand-in failed");
}

}  // namespace cohist::test
