#include "src/engine/run/worklists.hpp"

#include <algorithm>

namespace cohist::engine {
namespace {

/// The Terms of one kind of worker, in KiB.
struct ClaimSizes {
  std::uint64_t least;  ///< even of a small input
  std::uint64_t grain;
  std::uint64_t undivided;
  std::uint64_t first;
  std::uint64_t most;

  // A first claim is also at most the worker's equal part of its list, divided by one of these.
  std::uint64_t parts_if_contested;
  std::uint64_t parts_if_alone;
};

// Those for counting threads, launches and blocks on host memory were chosen by timing dynamic runs
// of 6 MiB to 2 GiB on an H100 with 16 cores. Threads take less than their part at first, since
// some of them wake late.
// clang-format off
//                                    least grain undivided  first      most  parts
constexpr ClaimSizes counting_threads{    0,    0,        0,  1024,     1024,  4, 3};
constexpr ClaimSizes staging_threads {  256,  256,        0,  2048,     2048,  6, 3};
constexpr ClaimSizes launches        {    0,  512,     4096,  4096, 4U << 20,  4, 1};
constexpr ClaimSizes blocks_on_pinned{    0,   64,        0,   512,     4096,  3, 1};
constexpr ClaimSizes blocks_on_staged{    0,  256,        0,   256,      256,  3, 1};
constexpr ClaimSizes blocks_on_device{    0, 1024,        0, 16384,    16384,  1, 1};
// clang-format on

// While threads merge large tables, the link carries about this much for each of their cells.
constexpr std::uint64_t link_bytes_per_merged_cell = 12;

const ClaimSizes& sizes_for_gpu(const Job& job) {
  if (!job.plan.blocks_claim) return job.plan.staged ? staging_threads : launches;
  if (job.plan.staged) return blocks_on_staged;
  return job.input.location.memory == Memory::device ? blocks_on_device : blocks_on_pinned;
}

support::Terms terms_for(const Job& job, const ClaimSizes& sizes, support::Range samples,
                         std::uint64_t workers) {
  const auto chunks_in = [&](std::uint64_t kibibytes) { return job.chunks_in(kibibytes << 10); };
  const bool is_contested = !job.plan.parts && job.plan.cpu_workers > 0 && job.plan.gpus > 0;
  const std::uint64_t parts = std::max<std::uint64_t>(workers, 1) *
                              (is_contested ? sizes.parts_if_contested : sizes.parts_if_alone);
  const std::uint64_t first =
      std::clamp(support::divide_up(samples.size(), job.plan.chunk_samples * parts),
                 chunks_in(sizes.least), chunks_in(sizes.first));
  return {.first = first,
          .grain = std::min(chunks_in(sizes.grain), first),
          .undivided = chunks_in(sizes.undivided),
          .most = chunks_in(sizes.most)};
}

void set_terms(const Job& job, support::Division& division) {
  const Plan& plan = job.plan;
  const support::Parts lists = division.lists();
  division.cpu_terms = terms_for(job, counting_threads, lists.cpu, plan.cpu_workers);
  if (plan.gpus == 0) return;
  division.gpu_terms = terms_for(job, sizes_for_gpu(job), lists.gpu,
                                 std::max<std::uint64_t>(division.gpu_workers, plan.stagers()));
  if (plan.staged) return;
  if (!division.is_contested()) {
    if (division.gpu_workers == 1) division.gpu_terms.first = ~std::uint64_t{0};
  } else if (plan.private_tables) {
    const std::uint64_t cells = job.totals.words() / job.totals.segments * plan.cpu_workers;
    (plan.blocks_claim ? division.cpu_terms.leave : division.gpu_terms.extra) =
        job.samples_in(cells * link_bytes_per_merged_cell) / plan.chunk_samples;
  }
}

}  // namespace

void Worklists::prepare(const Job& job, Gpu* first_gpu) {
  const Plan& plan = job.plan;
  support::Division division{.items = job.input.samples,
                             .parts = plan.parts,
                             .chunk_items = plan.chunk_samples,
                             .policy = job.settings.policy,
                             .cpu_workers = plan.cpu_workers,
                             .gpu_workers = plan.staged ? plan.feeders : plan.gpus};
  if (plan.blocks_claim)
    division.gpu_workers = first_gpu->claiming_blocks(division.lists().gpu.size());
  set_terms(job, division);
  if (!plan.blocks_claim) return lay_out(division);
  support::ClaimingGrid& grid = first_gpu->grid();
  lay_out(division, grid.begin());
  if (plan.staged) ring = {grid.staging_headers(), first_gpu->ring_buffers(), job.buffer_samples};
}

}  // namespace cohist::engine
