#include <fmt/format.h>
#include <fmt/ranges.h>

#include "cohist/machine.hpp"
#include "src/cli/commands.hpp"
#include "src/cli/console.hpp"
#include "src/io/source.hpp"
#include "src/report/wording.hpp"

namespace cohist::cli {
namespace {

std::string_view shared_worklist_support(const GpuInfo& gpu) {
  if (!gpu.concurrent_managed_access) {
    return "no, the CPU may not touch managed memory while a kernel runs";
  }
  return gpu.host_native_atomics
             ? "yes, managed memory is concurrent and the link carries atomics"
             : "yes, managed memory is concurrent; each atomic across the link is a page fault";
}

}  // namespace

int run_info() {
  const Machine machine = describe_machine();
  std::string text =
      fmt::format("cohist {}\nCPU: {}, {}\n  instruction sets: {} (using {})\n", version(),
                  machine.cpu, report::counted(machine.cores, "usable core"),
                  fmt::join(machine.instruction_sets, ", "), machine.instruction_set);
  for (const GpuInfo& gpu : machine.gpus) {
    text += fmt::format(
        "GPU {}: {}, compute capability {}.{}, {} multiprocessors, {}\n"
        "  shared worklist: {}\n  host worklist: yes, it works with every GPU\n",
        gpu.device, gpu.name, gpu.compute_capability / 10, gpu.compute_capability % 10,
        gpu.multiprocessors, report::size_text(gpu.memory_bytes), shared_worklist_support(gpu));
  }
  if (machine.gpus.empty()) {
    text += fmt::format(
        "GPU: none; {}\n  shared worklist: no, it needs a GPU\n"
        "  host worklist: yes, for CPU threads\n",
        machine.why_no_gpu);
  }
  print(text + fmt::format("Files: {}\n", fmt::join(io::readable_formats(), ", ")));
  return 0;
}

}  // namespace cohist::cli
