// Work of your own on cohist's worklist: the Mandelbrot set, in which one pixel may take hundreds
// of times as long as another. A C++ compiler builds this file too, for the CPU alone.
#include <algorithm>
#include <cohist/worklist.hpp>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <vector>

namespace worklist = cohist::worklist;

#ifdef __CUDACC__
#define BOTH_SIDES __host__ __device__
#else
#define BOTH_SIDES
#endif

// In fixed point, so that both processors get the same image.
BOTH_SIDES std::uint8_t escape_time(std::uint32_t pixel, std::uint32_t side) {
  constexpr std::int32_t one = 1 << 12;
  const auto re = static_cast<std::int32_t>(pixel % side * 3 * one / side) - 2 * one;
  const auto im = static_cast<std::int32_t>(pixel / side * 3 * one / side) - 3 * one / 2;
  std::uint8_t steps = 0;
  for (std::int32_t x = 0, y = 0; steps < 255 && x * x + y * y <= 4 * one * one; ++steps) {
    const std::int32_t next_x = ((x * x - y * y) >> 12) + re;
    y = ((x * y) >> 11) + im;
    x = next_x;
  }
  return steps;
}

#ifdef __CUDACC__
__global__ void draw(worklist::BlockWork work, std::uint8_t* image, std::uint32_t side) {
  for (worklist::Range pixels = work.next(); !pixels.empty(); pixels = work.next()) {
    for (auto pixel = pixels.begin + threadIdx.x; pixel < pixels.end; pixel += blockDim.x)
      image[pixel] = escape_time(pixel, side);
  }
}
#endif

int main(int argc, char** argv) {
  const std::uint32_t side = argc > 1 ? std::clamp(std::atoi(argv[1]), 1, 16384) : 4096;
  std::vector<std::uint8_t> image(side * side), wanted(image.size());
  for (std::uint32_t pixel = 0; pixel < wanted.size(); ++pixel)
    wanted[pixel] = escape_time(pixel, side);

  const auto on_thread = [&](worklist::ThreadWork& work) {
    for (worklist::Range pixels = work.next(); !pixels.empty(); pixels = work.next()) {
      for (auto pixel = pixels.begin; pixel < pixels.end; ++pixel)
        image[pixel] = escape_time(pixel, side);
    }
  };
  worklist::Partitioner partitioner;
  worklist::LaunchFunction on_gpu;
#ifdef __CUDACC__
  if (partitioner.has_gpu()) {  // blocks write to pinned memory across the link
    cudaHostRegister(image.data(), image.size(), cudaHostRegisterMapped);
    on_gpu = [&](const worklist::Launch& launch) {
      draw<<<launch.blocks, 512, 0, launch.stream>>>(launch.work, image.data(), side);
    };
  }
#endif

  cohist::Report report;
  for (int run = 0; run < 3; ++run) {  // the first loads the kernel and starts the threads
    std::ranges::fill(image, 0);
    report = partitioner.run(image.size(), on_thread, on_gpu);
    if (image != wanted) std::abort();
  }
  std::printf("%s, all results right\n%.2f ms, and the ends met at alpha %.3f\n",
              on_gpu ? "CPU and GPU" : "CPU alone", report.seconds * 1e3,
              static_cast<double>(report.samples(cohist::Processor::cpu)) / image.size());
}
