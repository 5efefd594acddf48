#include "support/worklist/sides.hpp"

namespace cohist::support {

void Sides::lay_out(const Division& division) {
  lay_out(division, {&front_, &back_, &front_, &notices_, &gpu_state_});
}

void Sides::lay_out(const Division& division, const WorklistMemory& memory) {
  const bool is_contested = division.is_contested();
  TwoEnds<> of_cpu{.front = memory.front,
                   .back = memory.back,
                   .back_zero = *memory.back,
                   .verdict = &memory.notices->verdict,
                   .queue = &memory.gpu_state->queue};
  TwoEnds<> of_gpu = of_cpu;
  End gpu_end = memory.gpu_end;
  if (!is_contested) {
    of_cpu.back = of_gpu.front = nullptr;
  } else if (policy_names[static_cast<std::size_t>(division.policy.id())] == "fixed") {
    of_cpu = of_gpu = {.front = memory.single};  // as in Chai, as a baseline
    gpu_end = End::front;
  }
  *of_cpu.front = 0;
  of_gpu.patience = memory.gpu_patience;

  const Parts lists = division.lists();
  cpu = {.list = {of_cpu, End::front, lists.cpu, division.chunk_items},
         .terms = division.cpu_terms,
         .policy = division.policy,
         .workers = division.cpu_workers,
         .other_workers = is_contested ? division.gpu_workers : 0,
         .meter = &cpu_meter_,
         .own = &memory.notices->cpu,
         .other = &memory.notices->gpu};
  gpu = {.list = {of_gpu, gpu_end, lists.gpu, division.chunk_items},
         .terms = division.gpu_terms,
         .policy = division.policy,
         .for_gpu = true,
         .workers = division.gpu_workers,
         .other_workers = is_contested ? division.cpu_workers : 0,
         .meter = &memory.gpu_state->meter,
         .own = cpu.other,
         .other = cpu.own};
}

}  // namespace cohist::support
