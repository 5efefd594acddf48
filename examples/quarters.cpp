// Counts a million doubles into four bins, on CPU threads and the GPU if there is one.
#include <cohist/cohist.hpp>
#include <iostream>
#include <numeric>
#include <vector>

int main() try {
  std::vector<double> values(1'000'001);
  std::iota(values.begin(), values.end(), 0);

  cohist::Engine engine;
  const cohist::Samples samples = cohist::samples(values);
  cohist::Histogram histogram{cohist::Axis::regular(4, engine.extent(samples))};
  const cohist::Report report =
      engine.fill(histogram, samples, {.split = cohist::Split::dynamic()});

  for (const std::uint64_t count : histogram.counts()) std::cout << count << ' ';
  std::cout << "\nThe GPU counted " << report.samples(cohist::Processor::gpu) << " of them.\n";
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
