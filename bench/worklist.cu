// Times cohist::worklist's dynamic split beside the best static alpha, on work of several shapes.
//
//   worklist_bench [POLICY [BLOCK_THREADS]]
#include <algorithm>
#include <atomic>
#include <cohist/worklist.hpp>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <numeric>
#include <string>
#include <vector>

#include "src/experiment/timing.hpp"

namespace {

namespace worklist = cohist::worklist;
using cohist::Split;
using Word = unsigned long long;

constexpr Word pinned_words = Word{1} << 27;
constexpr int timed_runs = 15;

/// Arithmetic that takes so many steps.
__host__ __device__ Word churn(Word item, Word steps) {
  auto state = static_cast<std::uint32_t>(item);
  for (auto step = static_cast<std::uint32_t>(steps); step > 0; --step)
    state = (state ^ state >> 15) * 0x2c1b3c6dU + step;
  return state;
}

/// Of a pixel in an image of 4096 x 4096, in fixed point so that both processors agree.
__host__ __device__ Word escape_time(Word pixel) {
  constexpr int one = 1 << 12;
  const int re = static_cast<int>(pixel % 4096 * 3) - 2 * one;
  const int im = static_cast<int>(pixel / 4096 * 3) - 3 * one / 2;
  unsigned steps = 0;
  for (int x = 0, y = 0; steps < 1000 && x * x + y * y <= 4 * one * one; ++steps) {
    const int next_x = ((x * x - y * y) >> 12) + re;
    y = ((x * y) >> 11) + im;
    x = next_x;
  }
  return steps;
}

template <class Work>
__global__ void __launch_bounds__(1024) add_up(worklist::BlockWork claims, Work work, Word* total) {
  Word sum = 0;
  for (worklist::Range items = claims.next(); !items.empty(); items = claims.next()) {
    for (Word item = items.begin + threadIdx.x; item < items.end; item += blockDim.x)
      sum += work(item);
  }
  for (int apart = 16; apart > 0; apart /= 2) sum += __shfl_down_sync(~0U, sum, apart);
  if (threadIdx.x % 32 == 0) atomicAdd(total, sum);
}

double median(const std::vector<double>& values) {
  return cohist::experiment::quantile(values, 0.5);
}

using Run = std::function<cohist::Report(Split)>;

/// The alpha at which both sides finish together.
double balancing_alpha(const Run& run) {
  double alpha = 0.5;
  for (double step = 0.25; step > 1e-4; step /= 2) {
    double cpu = 0;
    double gpu = 0;
    for (const cohist::WorkerReport& worker : run(Split::fixed(alpha)).workers) {
      double& finish = worker.kind == cohist::Processor::cpu ? cpu : gpu;
      finish = std::max(finish, worker.finish_seconds);
    }
    alpha += cpu < gpu ? step : -step;
  }
  return alpha;
}

void race(const char* name, Word items, const Run& run) {
  run(Split::dynamic());
  const double balance = balancing_alpha(run);
  const double step = 0.02 * std::min(balance, 1 - balance);
  std::vector splits{Split::dynamic(), Split::fixed(0)};
  for (const int steps : {-8, -4, -2, -1, 0, 1, 2, 4, 8})
    splits.push_back(Split::fixed(balance + steps * step));
  std::vector<std::vector<double>> times(splits.size());
  std::vector<double> met;
  for (int round = 0; round < timed_runs; ++round) {
    for (std::size_t split = 0; split < splits.size(); ++split) {
      // The last split may have left the threads asleep.
      cohist::experiment::take_turn({.warm_up = {1}}, times[split], [&](bool is_timed) {
        const cohist::Report report = run(splits[split]);
        if (is_timed && split == 0)
          met.push_back(static_cast<double>(report.samples(cohist::Processor::cpu)));
        return report.seconds * 1e3;
      });
    }
  }
  const auto best = std::ranges::min_element(times.begin() + 1, times.end(), {}, median);
  std::printf("%-22s %6.3f %9.3f %6.3f %10.3f %6.2f\n", name, splits[best - times.begin()].alpha(),
              median(*best), median(met) / static_cast<double>(items), median(times.front()),
              median(*best) / median(times.front()));
}

struct Bench {
  /// `work` gives a number for each item, and every run must find the same sum.
  template <class Work>
  void shape(const char* name, Word items, Work work) {
    Word wanted = 0;
    race(name, items, [&](Split split) {
      std::atomic<Word> by_threads = 0;
      cudaMemset(by_blocks, 0, sizeof(Word));
      const cohist::Report report = partitioner.run(
          items,
          [&](worklist::ThreadWork& claims) {
            Word sum = 0;
            for (worklist::Range own = claims.next(); !own.empty(); own = claims.next()) {
              for (Word item = own.begin; item < own.end; ++item) sum += work(item);
            }
            by_threads += sum;
          },
          [&](const worklist::Launch& launch) {
            add_up<<<launch.blocks, block_threads, 0, launch.stream>>>(launch.work, work,
                                                                       by_blocks);
          },
          {.split = split, .policy = policy});
      Word sum = 0;
      cudaMemcpy(&sum, by_blocks, sizeof(Word), cudaMemcpyDeviceToHost);
      sum += by_threads;
      if (wanted == 0) wanted = sum;
      if (sum != wanted) throw cohist::Error(std::string(name) + ": two runs differ");
      return report;
    });
  }

  std::string policy;
  unsigned block_threads;
  worklist::Partitioner partitioner{};
  Word* by_blocks = nullptr;
};

}  // namespace

int main(int argc, char** argv) try {
  Bench bench{argc > 1 ? argv[1] : "adaptive",
              argc > 2 ? std::clamp(std::atoi(argv[2]), 32, 1024) / 32 * 32U : 512};
  Word* words = nullptr;
  if (!bench.partitioner.has_gpu() || cudaMalloc(&bench.by_blocks, sizeof(Word)) != cudaSuccess ||
      cudaMallocHost(&words, pinned_words * sizeof(Word)) != cudaSuccess) {
    throw cohist::Error("this needs a GPU, and 1 GiB of pinned memory");
  }
  std::iota(words, words + pinned_words, Word{0});

  constexpr Word n = 1 << 24;
  std::printf("%-22s %6s %9s %6s %10s %6s\n", "work", "alpha", "static ms", "met at", "dynamic ms",
              "ratio");
#define SHAPE(name, items, ...) \
  bench.shape(name, items, [=] __host__ __device__(Word i) -> Word { return __VA_ARGS__; })
  SHAPE("reading 1 GiB", pinned_words, words[i]);
  SHAPE("reading 64 MiB", pinned_words / 16, words[i]);
  SHAPE("even arithmetic", n, churn(i, 300));
  SHAPE("Mandelbrot", n, escape_time(i));
  SHAPE("a cost that grows", n, churn(i, 1 + i * 600 / n));
  SHAPE("a cost that falls", n, churn(i, 601 - i * 600 / n));
  SHAPE("free, then costly", n, churn(i, i < n / 2 ? 0 : 600));
  SHAPE("costly stripes", n, churn(i, i / 50'000 % 8 == 7 ? 2000 : 5));
  SHAPE("reading, arithmetic", 4 * n, i < 2 * n ? words[i] : churn(i, 100));
  SHAPE("arithmetic, reading", 4 * n, i < 2 * n ? churn(i, 100) : words[i]);
  SHAPE("longer arithmetic", 4 * n, churn(i, 600));
  SHAPE("few costly items", n / 16, churn(i, 5000));
} catch (const std::exception& error) {
  std::fprintf(stderr, "worklist_bench: %s\n", error.what());
  return 1;
}
