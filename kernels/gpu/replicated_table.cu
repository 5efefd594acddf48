#include "kernels/gpu/count_kernel.cuh"
#include "kernels/gpu/replicated_table.cuh"

namespace cohist::kernels::gpu {

const void* replicated_table_kernel(const AnyBinner& binner) {
  return count_kernel_for<ReplicatedTable>(binner);
}

}  // namespace cohist::kernels::gpu
