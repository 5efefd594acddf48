// Work of your own on cohist's worklist: how many steps each of some points of the plane takes to
// leave the Mandelbrot set. Rows near the middle take hundreds of times as long as the first ones.
// A C++ compiler builds this file too, for the CPU alone.
#include <algorithm>
#include <cohist/worklist.hpp>
#include <cstdio>
#include <cstdlib>
#include <vector>

namespace worklist = cohist::worklist;

#ifndef __CUDACC__
#define __host__
#define __device__
#endif

struct Point {
  long long x, y;  // in units of 2^-28, since whole numbers round alike on both sides
};

__host__ __device__ unsigned escape_time(Point c) {
  unsigned steps = 0;
  for (Point z = c; steps < 1000 && z.x * z.x + z.y * z.y <= 4LL << 56; ++steps) {
    z = {((z.x * z.x - z.y * z.y) >> 28) + c.x, (z.x * z.y >> 27) + c.y};
  }
  return steps;
}

#ifdef __CUDACC__
__global__ void escape_kernel(worklist::BlockWork work, const Point* points, unsigned* times) {
  for (worklist::Range items = work.next(); !items.empty(); items = work.next()) {
    for (auto item = items.begin + threadIdx.x; item < items.end; item += blockDim.x) {
      times[item] = escape_time(points[item]);
    }
  }
}
#endif

int main(int argc, char** argv) {
  const long long side = argc > 1 ? std::clamp(std::atoll(argv[1]), 1LL, 8192LL) : 512;
  const long long step = (3LL << 28) / side;
  std::vector<Point> points;
  for (long long at = 0; at < side * side; ++at) {
    points.push_back({at % side * step - (2LL << 28), at / side * step - (3LL << 27)});
  }
  std::vector<unsigned> wanted(points.size()), times(points.size());
  std::ranges::transform(points, wanted.begin(), escape_time);

  const auto on_thread = [&](worklist::ThreadWork& work) {
    for (worklist::Range items = work.next(); !items.empty(); items = work.next()) {
      for (auto item = items.begin; item < items.end; ++item)
        times[item] = escape_time(points[item]);
    }
  };
  worklist::Partitioner partitioner;
  worklist::LaunchFunction on_gpu;
#ifdef __CUDACC__
  if (partitioner.has_gpu()) {  // blocks read and write pinned memory across the link
    cudaHostRegister(points.data(), points.size() * sizeof(Point), cudaHostRegisterMapped);
    cudaHostRegister(times.data(), times.size() * sizeof(unsigned), cudaHostRegisterMapped);
    on_gpu = [&](const worklist::Launch& launch) {
      escape_kernel<<<launch.blocks, 256, 0, launch.stream>>>(launch.work, points.data(),
                                                              times.data());
    };
  }
#endif

  const auto measure = [&](cohist::Split split) {
    std::vector<double> seconds;
    for (int run = 0; run < 5; ++run) {
      std::ranges::fill(times, ~0U);
      seconds.push_back(
          partitioner.run(points.size(), on_thread, on_gpu, {.split = split}).seconds);
      if (times != wanted) std::abort();
    }
    std::ranges::sort(seconds);
    return seconds[2];
  };
  double best = measure(cohist::Split::fixed(1)), best_alpha = 1;
  for (int percent = 0; on_gpu && percent < 100; percent += percent < 30 ? 1 : 5) {
    const double seconds = measure(cohist::Split::fixed(percent / 100.0));
    if (seconds < best) best = seconds, best_alpha = percent / 100.0;
  }
  const double dynamic = measure(cohist::Split::dynamic());
  std::printf("%s, all results right\nbest static alpha, %.2f: %.2f ms\ndynamic: %.2f ms\n",
              on_gpu ? "CPU and GPU" : "CPU alone", best_alpha, best * 1e3, dynamic * 1e3);
}
