#include "kernels/gpu/count_kernel.cuh"
#include "kernels/gpu/hot_cell_table.cuh"

namespace cohist::kernels::gpu {

const void* hot_cell_table_kernel(const AnyBinner& binner) {
  return count_kernel_for<HotCellTable>(binner);
}

}  // namespace cohist::kernels::gpu
