#include "src/experiment/bench/gpu_peers.hpp"

#include <algorithm>
#include <cstring>
#include <optional>

#include "cohist/machine.hpp"
#include "src/experiment/bench/cub_peer.hpp"
#include "support/cuda/owners.hpp"

namespace cohist::experiment::bench {
namespace {

using support::check;
using support::CudaBuffer;
using support::Space;

class CudaPeers final : public GpuPeers {
 public:
  explicit CudaPeers(const GpuInfo& gpu) : blocks_(2 * static_cast<unsigned>(gpu.multiprocessors)) {
    counts_.reserve(sizeof(std::uint32_t));
  }

  const std::byte* upload(std::span<const std::byte> tile, std::uint64_t bytes) override {
    input_.reserve(bytes);
    copy(input_.data(), tile.data(), std::min(tile.size(), bytes));
    for (std::uint64_t done = tile.size(); done < bytes; done *= 2) {
      copy(input_.data() + done, input_.data(), std::min(done, bytes - done));
    }
    wait();
    return input_.data();
  }

  void start_reading(const std::byte* data, std::uint64_t bytes) override {
    launch_read(data, bytes, blocks_, counts_.data<std::uint32_t>(), stream_.get());
  }

  bool is_idle() noexcept override { return cudaStreamQuery(stream_.get()) != cudaErrorNotReady; }
  void wait() override { check(cudaStreamSynchronize(stream_.get()), "run a peer"); }

  void cub_histogram(const Axis& axis, const Samples& samples, Memory place,
                     std::vector<std::uint32_t>& counts) override {
    const std::size_t counts_bytes = axis.bins() * sizeof(std::uint32_t);
    counts_.reserve(counts_bytes);
    pinned_counts_.reserve(counts_bytes);
    CubJob job{samples,
               static_cast<int>(axis.bins()),
               static_cast<double>(axis.edge(0)),
               static_cast<double>(axis.edge(axis.bins())),
               axis.kind() == Axis::Kind::variable ? device_edges(axis) : nullptr,
               counts_.data<std::uint32_t>()};
    if (place != Memory::device) {
      input_.reserve(samples.count * size_of(samples.type));
      copy(input_.data(), samples.data, samples.count * size_of(samples.type));
      job.samples.data = input_.data();
    }
    std::size_t scratch_bytes = 0;
    check(launch_cub(job, nullptr, scratch_bytes, stream_.get()), "size CUB");
    scratch_.reserve(std::max<std::size_t>(scratch_bytes, 1));
    check(launch_cub(job, scratch_.data(), scratch_bytes, stream_.get()), "run CUB");
    copy(pinned_counts_.data(), job.counts, counts_bytes);
    wait();
    counts.resize(axis.bins());
    std::memcpy(counts.data(), pinned_counts_.data(), counts_bytes);
  }

 private:
  void copy(void* to, const void* from, std::size_t bytes) {
    check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream_.get()), "copy memory");
  }

  const float* device_edges(const Axis& axis) {
    if (edges_of_ != axis) {
      std::vector<float> edges;
      for (std::size_t index = 0; index <= axis.bins(); ++index) {
        edges.push_back(static_cast<float>(axis.edge(index)));
      }
      edges_.reserve(edges.size() * sizeof(float));
      copy(edges_.data(), edges.data(), edges.size() * sizeof(float));
      wait();
      edges_of_ = axis;
    }
    return edges_.data<float>();
  }

  unsigned blocks_;
  support::Stream stream_ = support::make_stream();
  CudaBuffer<Space::device> input_;
  CudaBuffer<Space::device> counts_;
  CudaBuffer<Space::device> scratch_;
  CudaBuffer<Space::device> edges_;
  CudaBuffer<Space::pinned> pinned_counts_;
  std::optional<Axis> edges_of_;
};

}  // namespace

std::unique_ptr<GpuPeers> make_gpu_peers() {
  const Machine machine = describe_machine();
  if (machine.gpus.empty()) return nullptr;
  return std::make_unique<CudaPeers>(machine.gpus.front());
}

}  // namespace cohist::experiment::bench
