set(kernels
  cpu/bit_planes.cpp cpu/block_loops.cpp cpu/counter.cpp cpu/extent.cpp cpu/gather.cpp
  cpu/hot_range.cpp cpu/indexer.cpp cpu/instruction_set.cpp cpu/private_table.cpp
  cpu/record_counter.cpp cpu/row_selector.cpp cpu/sifter.cpp cpu/sum_table.cpp cpu/terms.cpp
  cpu/gatherer.cpp cpu/panel.cpp cpu/totals.cpp cpu/value_reader.cpp cpu/weigher.cpp
  cpu/weighted_selector.cpp cpu/key_collector.cpp)
if(COHIST_HAS_CUDA)
  list(APPEND kernels
    gpu/extent.cu gpu/hot_cell_table.cu gpu/launch.cpp gpu/packed_table.cu gpu/publish.cu
    gpu/record_counts.cu gpu/record_sums.cu gpu/record_buckets.cu gpu/replicated_table.cu
    gpu/select_rows.cu gpu/short_rows.cu gpu/sift.cu gpu/simple_tables.cu gpu/sort_rows.cu
    gpu/launch_rows.cpp gpu/record_gather.cu gpu/record_keys.cu gpu/record_weighted.cu
    gpu/weighted_rows.cu)
endif()
target_sources(cohist PRIVATE ${kernels})
# What is inlined into a hot loop must not depend on the files beside it.
set_source_files_properties(${kernels} TARGET_DIRECTORY cohist PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# Skylake and Cascade Lake decode a jump slowly if it touches a 32-byte boundary, and the loop over
# narrow counters has a jump for each sample. Padding makes it a third faster there.
include(CheckCXXCompilerFlag)
set(pad_jumps -Wa,-mbranches-within-32B-boundaries)
check_cxx_compiler_flag(${pad_jumps} COHIST_CAN_PAD_JUMPS)
if(COHIST_CAN_PAD_JUMPS)
  set_source_files_properties(cpu/private_table.cpp TARGET_DIRECTORY cohist PROPERTIES
                              COMPILE_OPTIONS ${pad_jumps})
endif()

# g++ 13 threads the branches of a float's clamp, and then vectorises them as masks in place of a
# minimum and a maximum. That takes up to 40% longer.
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION MATCHES "^13\\.")
  set_source_files_properties(cpu/block_loops.cpp TARGET_DIRECTORY cohist PROPERTIES
                              COMPILE_OPTIONS -fno-thread-jumps)
endif()
