// Work of your own on cohist's worklist: the sums of the rows of a ragged table. The last rows are
// thousands of times as long as the first. A C++ compiler builds this file too, for the CPU alone.
#include <algorithm>
#include <cohist/worklist.hpp>
#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <vector>

namespace worklist = cohist::worklist;
using Word = unsigned long long;

#ifdef __CUDACC__
// Each warp takes a row at a time.
__global__ void sum_rows(worklist::BlockWork work, const Word* starts, const Word* values,
                         Word* sums) {
  const unsigned warp = threadIdx.x / 32, lane = threadIdx.x % 32;
  for (worklist::Range rows = work.next(); !rows.empty(); rows = work.next()) {
    for (auto row = rows.begin + warp; row < rows.end; row += blockDim.x / 32) {
      Word sum = 0;
      for (Word at = starts[row] + lane, end = starts[row + 1]; at < end; at += 32)
        sum += values[at];
      for (int apart = 16; apart > 0; apart /= 2) sum += __shfl_down_sync(~0U, sum, apart);
      if (lane == 0) sums[row] = sum;
    }
  }
}
#endif

int main(int argc, char** argv) {
  const Word rows = argc > 1 ? std::clamp(std::atoll(argv[1]), 1LL, 200'000LL) : 100'000;
  std::vector<Word> starts{0}, wanted, sums(rows);
  for (Word row = 0; row < rows; ++row) starts.push_back(starts[row] + 1 + 4096 * row / rows);
  std::vector<Word> values(starts.back());
  std::iota(values.begin(), values.end(), Word{0});
  const auto sum_of = [&](Word row) {
    return std::reduce(values.data() + starts[row], values.data() + starts[row + 1]);
  };
  for (Word row = 0; row < rows; ++row) wanted.push_back(sum_of(row));

  const auto on_thread = [&](worklist::ThreadWork& work) {
    for (worklist::Range own = work.next(); !own.empty(); own = work.next()) {
      for (auto row = own.begin; row < own.end; ++row) sums[row] = sum_of(row);
    }
  };
  worklist::Partitioner partitioner;
  worklist::LaunchFunction on_gpu;
#ifdef __CUDACC__
  if (partitioner.has_gpu()) {  // blocks read and write pinned memory across the link
    for (auto* words : {&starts, &values, &sums})
      cudaHostRegister(words->data(), words->size() * sizeof(Word), cudaHostRegisterMapped);
    on_gpu = [&](const worklist::Launch& launch) {
      sum_rows<<<launch.blocks, 512, 0, launch.stream>>>(launch.work, starts.data(), values.data(),
                                                         sums.data());
    };
  }
#endif

  const auto milliseconds = [&](cohist::Split split) {
    std::ranges::fill(sums, ~Word{0});
    // A few blocks fill the link. More would only hold more rows when the list runs out.
    const auto report = partitioner.run(rows, on_thread, on_gpu, {.split = split, .blocks = 32});
    if (sums != wanted) std::abort();
    return report.seconds * 1e3;
  };
  // The median times of two splits. They take turns, because a machine's speed drifts.
  const auto race = [&](cohist::Split one, cohist::Split other, int runs) {
    std::vector<double> first, second;
    for (int run = 0; run < runs; ++run) {
      first.push_back(milliseconds(one));
      second.push_back(milliseconds(other));
    }
    for (auto* times : {&first, &second}) std::ranges::sort(*times);
    return std::pair(first[runs / 2], second[runs / 2]);
  };
  auto best = cohist::Split::fixed(1);
  for (int percent = 0; on_gpu && percent < 100; ++percent) {
    const auto split = cohist::Split::fixed(percent / 100.0);
    if (const auto [own, to_beat] = race(split, best, 3); own < to_beat) best = split;
  }
  const auto [fixed, dynamic] = race(best, cohist::Split::dynamic(), 41);
  std::printf("%s, all results right\nbest static alpha, %.2f: %.2f ms\ndynamic: %.2f ms\n",
              on_gpu ? "CPU and GPU" : "CPU alone", best.alpha(), fixed, dynamic);
}
