// CUDA calls that fail in mid-run on a real GPU, or say that it has a watchdog. The linker routes
// them through the wrappers here.
#include <algorithm>
#include <atomic>

#include "tests/harness/gpu_test.hpp"
#include "tests/harness/oracle.hpp"
#include "tests/harness/trial.hpp"

namespace {

std::atomic<long> calls_until_failure = -1;
std::atomic<bool> pretends_watchdog = false;

}  // namespace

// NOLINTBEGIN(*-reserved-identifier,*-identifier-naming,*-macro-parentheses)
#define FAIL_ON_DEMAND(function, error, parameters, arguments)               \
  extern "C" cudaError_t __real_##function parameters;                       \
  extern "C" cudaError_t __wrap_##function parameters {                      \
    return calls_until_failure-- == 0 ? error : __real_##function arguments; \
  }

FAIL_ON_DEMAND(cudaMalloc, cudaErrorMemoryAllocation, (void** data, size_t bytes), (data, bytes))
FAIL_ON_DEMAND(cudaMallocManaged, cudaErrorMemoryAllocation,
               (void** data, size_t bytes, unsigned flags), (data, bytes, flags))
FAIL_ON_DEMAND(cudaHostAlloc, cudaErrorMemoryAllocation,
               (void** data, size_t bytes, unsigned flags), (data, bytes, flags))
FAIL_ON_DEMAND(cudaEventRecord, cudaErrorLaunchFailure, (cudaEvent_t event, cudaStream_t stream),
               (event, stream))
FAIL_ON_DEMAND(cudaLaunchKernel, cudaErrorLaunchFailure,
               (const void* kernel, dim3 grid, dim3 block, void** values, size_t shared,
                cudaStream_t stream),
               (kernel, grid, block, values, shared, stream))

extern "C" cudaError_t __real_cudaDeviceGetAttribute(int* value, cudaDeviceAttr name, int device);
extern "C" cudaError_t __wrap_cudaDeviceGetAttribute(int* value, cudaDeviceAttr name, int device) {
  const cudaError_t status = __real_cudaDeviceGetAttribute(value, name, device);
  if (pretends_watchdog && name == cudaDevAttrKernelExecTimeout) *value = 1;
  return status;
}
// NOLINTEND(*-reserved-identifier,*-identifier-naming,*-macro-parentheses)

namespace cohist::test {
namespace {

using GpuFault = GpuTest;

/// Fails each call of a new engine's first run in turn, and returns how many there were.
long fail_each_call(const Axis& axis, const Samples& input, const Options& options,
                    const Slots& wanted) {
  for (long call = 0;; ++call) {
    Engine engine;
    Histogram histogram(axis);
    calls_until_failure = call;
    bool failed = false;
    try {
      engine.fill(histogram, input, options);
    } catch (const DeviceError&) {
      failed = true;
    }
    calls_until_failure = -1;
    if (failed) {
      EXPECT_EQ(histogram.samples(), 0) << call;
      engine.fill(histogram, input, options);
    }
    EXPECT_TRUE(same_slots(slots_of(histogram), wanted)) << call;
    if (!failed) return call;
  }
}

TEST_F(GpuFault, LeavesTheHistogramUnchangedAndTheEngineUsable) {
  const std::vector<std::uint8_t> bytes = random_bytes(6 << 20);
  const Axis axis = Axis::variable({-1e30, -1, 0, 1e-20, 1e30});
  const Slots wanted = count_by_rule(axis, {bytes.data(), bytes.size() / 4, SampleType::f32});
  for (const Memory memory : {Memory::pageable, Memory::pinned}) {
    const Placed placed(std::as_bytes(std::span(bytes)), memory);
    for (const Worklist worklist : {Worklist::shared, Worklist::host}) {
      for (const Split split : {Split::dynamic(), Split::fixed(0.3)}) {
        EXPECT_GE(
            fail_each_call(axis, {placed.data(), bytes.size() / 4, SampleType::f32},
                           {.split = split, .threads = 2, .devices = {{0}}, .worklist = worklist},
                           wanted),
            7);
      }
    }
  }
}

TEST_F(GpuFault, UnderAWatchdogSlowBlocksPauseAndGoOnInAnotherLaunch) {
  // Two blocks of one thread count this in about two seconds.
  constexpr std::uint64_t tiles = 200;
  const std::vector<std::uint8_t> tile = random_bytes(1'000'003);
  std::vector<std::uint8_t> bytes;
  while (bytes.size() < tiles * tile.size()) bytes.insert(bytes.end(), tile.begin(), tile.end());
  const Axis axis = Axis::integer(256, 0, 256);
  Slots wanted = count_by_rule(axis, samples(tile));
  for (std::uint64_t& count : wanted) count *= tiles;
  pretends_watchdog = true;
  for (const auto& [memory, policy] :
       {std::pair(Memory::pinned, "static"), {Memory::pageable, "adaptive"}}) {
    const Placed placed(std::as_bytes(std::span(bytes)), memory);
    Histogram histogram(axis);
    const Report report = engine.fill(histogram, {placed.data(), bytes.size()},
                                      {.split = Split::fixed(0.01),
                                       .blocks = 2,
                                       .block_threads = 1,
                                       .policy = policy,
                                       .trace = true});
    EXPECT_TRUE(same_slots(slots_of(histogram), wanted));
    int launches = 0;
    for (const Span& span : std::ranges::find(report.trace, "GPU 0", &Lane::name)->spans)
      launches += span.activity == Activity::count ? 1 : 0;
    EXPECT_GT(launches, 1);
  }
  pretends_watchdog = false;
}

TEST_F(GpuFault, LeavesAutoWithTheCpusCountsAndOneNote) {
  const std::vector<std::uint8_t> bytes = random_bytes(40 << 20);
  const Axis axis = Axis::integer(256, 0, 256);
  const Slots wanted = count_by_rule(axis, samples(bytes));
  for (long call = 0; call < 12; ++call) {
    Engine fresh;
    int notes = 0;
    calls_until_failure = call;
    for (int run = 0; run < 3; ++run) {
      Histogram histogram(axis);
      // Naming a policy starts the GPU at once.
      notes += fresh.fill(histogram, samples(bytes), {.policy = "guided"}).note.empty() ? 0 : 1;
      EXPECT_TRUE(same_slots(slots_of(histogram), wanted)) << call;
    }
    EXPECT_EQ(notes, calls_until_failure.exchange(-1) < 0 ? 1 : 0) << call;
  }
}

}  // namespace
}  // namespace cohist::test
