#include "src/engine/run/worklists.hpp"

#include <algorithm>

#include "src/engine/tuning.hpp"

namespace cohist::engine {
namespace {

const tuning::ClaimSizes& sizes_for_gpu(const Job& job) {
  if (!job.plan.blocks_claim) return job.plan.staged ? tuning::staging_threads : tuning::launches;
  if (job.plan.staged) return tuning::blocks_on_staged;
  return job.input.location.memory == Memory::device ? tuning::blocks_on_device
                                                     : tuning::blocks_on_pinned;
}

support::Terms terms_for(const Job& job, const tuning::ClaimSizes& sizes, support::Range samples,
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
  division.cpu_terms = terms_for(job, tuning::counting_threads, lists.cpu, plan.cpu_workers);
  if (plan.gpus == 0) return;
  division.gpu_terms = terms_for(job, sizes_for_gpu(job), lists.gpu,
                                 std::max<std::uint64_t>(division.gpu_workers, plan.stagers()));
  if (plan.staged) return;
  if (!division.is_contested()) {
    if (division.gpu_workers == 1) division.gpu_terms.first = ~std::uint64_t{0};
  } else if (plan.private_tables) {
    const std::uint64_t cells = job.totals.words() / job.totals.segments * plan.cpu_workers;
    (plan.blocks_claim ? division.cpu_terms.leave : division.gpu_terms.extra) =
        job.samples_in(cells * tuning::link_bytes_per_merged_cell) / plan.chunk_samples;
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
