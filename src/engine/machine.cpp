#include "cohist/machine.hpp"

#include "cohist/error.hpp"
#include "kernels/cpu/instruction_set.hpp"
#include "src/engine/platform/platform.hpp"
#include "support/host.hpp"

namespace cohist {

Machine describe_machine() {
  Machine machine;
  machine.cpu = support::cpu_name();
  machine.cores = support::usable_cores();
  for (const auto set : kernels::cpu::supported_instruction_sets()) {
    machine.instruction_sets.emplace_back(name_of(set));
  }
  machine.instruction_set = name_of(kernels::cpu::chosen_instruction_set());
  try {
    machine.gpus = engine::system_platform().gpus();
  } catch (const DeviceError& error) {
    machine.why_no_gpu = error.what();
  }
  return machine;
}

std::string_view version() noexcept {
  return COHIST_VERSION;
}

}  // namespace cohist
