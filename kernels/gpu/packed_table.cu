#include "kernels/gpu/count_kernel.cuh"
#include "kernels/gpu/packed_table.cuh"

namespace cohist::kernels::gpu {

const void* packed_table_kernel(const AnyBinner& binner) {
  return count_kernel_for<PackedTable>(binner);
}

}  // namespace cohist::kernels::gpu
