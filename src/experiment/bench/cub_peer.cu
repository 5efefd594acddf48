#include <cub/device/device_histogram.cuh>

#include "src/experiment/bench/cub_peer.hpp"
#include "support/cuda/owners.hpp"

namespace cohist::experiment::bench {
namespace {

constexpr unsigned read_threads = 1024;
constexpr unsigned loads = 4;

__global__ void __launch_bounds__(read_threads, 2)
    read(const uint4* data, std::uint64_t vectors, std::uint32_t* sink) {
  std::uint32_t mixed = 0;
  for (std::uint64_t first = blockIdx.x * loads * read_threads + threadIdx.x; first < vectors;
       first += gridDim.x * loads * read_threads) {
#pragma unroll
    for (unsigned load = 0; load < loads; ++load) {
      const uint4 vector = __ldcs(data + min(first + load * read_threads, vectors - 1));
      mixed ^= vector.x + vector.y + vector.z + vector.w;
    }
  }
  if (mixed == 0x9e3779b1) *sink = mixed;  // rare, but the compiler must keep the loads
}

template <class Sample, class Level>
cudaError_t even(const CubJob& job, void* scratch, std::size_t& scratch_bytes,
                 cudaStream_t stream) {
  return cub::DeviceHistogram::HistogramEven(
      scratch, scratch_bytes, static_cast<const Sample*>(job.samples.data), job.counts,
      job.bins + 1, static_cast<Level>(job.lo), static_cast<Level>(job.hi),
      static_cast<std::int64_t>(job.samples.count), stream);
}

}  // namespace

void launch_read(const std::byte* data, std::uint64_t bytes, unsigned blocks,
                 std::uint32_t* device_sink, cudaStream_t stream) {
  read<<<blocks, read_threads, 0, stream>>>(reinterpret_cast<const uint4*>(data),
                                            bytes / sizeof(uint4), device_sink);
  support::check(cudaGetLastError(), "launch a kernel");
}

cudaError_t launch_cub(const CubJob& job, void* scratch, std::size_t& scratch_bytes,
                       cudaStream_t stream) {
  if (job.edges != nullptr) {
    return cub::DeviceHistogram::HistogramRange(
        scratch, scratch_bytes, static_cast<const float*>(job.samples.data), job.counts,
        job.bins + 1, job.edges, static_cast<std::int64_t>(job.samples.count), stream);
  }
  switch (job.samples.type) {
    case SampleType::u8:
      return even<std::uint8_t, int>(job, scratch, scratch_bytes, stream);
    case SampleType::u16:
      return even<std::uint16_t, int>(job, scratch, scratch_bytes, stream);
    case SampleType::u32:
      return even<std::uint32_t, std::uint32_t>(job, scratch, scratch_bytes, stream);
    case SampleType::f32:
      return even<float, float>(job, scratch, scratch_bytes, stream);
    case SampleType::f64:
      return even<double, double>(job, scratch, scratch_bytes, stream);
    default:
      return cudaErrorNotSupported;
  }
}

}  // namespace cohist::experiment::bench
