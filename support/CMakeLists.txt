# The worklist and all that it needs. It knows nothing of histograms.
add_library(cohist_worklist STATIC
  fork.cpp host.cpp pages.cpp policy_choice.cpp split.cpp thread_pool.cpp
  partitioner/partitioned_run.cpp partitioner/partitioner.cpp
  worklist/claiming_grid.cpp worklist/sides.cpp)
add_library(cohist::worklist ALIAS cohist_worklist)
set_target_properties(cohist_worklist PROPERTIES EXPORT_NAME worklist)
cohist_target_defaults(cohist_worklist)
# A caller's kernel compiles the claims into itself, so it needs these headers and nvcc's flags.
target_include_directories(cohist_worklist PUBLIC
  "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include;${PROJECT_SOURCE_DIR};${PROJECT_BINARY_DIR}/generated>"
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}/cohist/detail>)
target_compile_options(cohist_worklist INTERFACE
  "$<$<COMPILE_LANGUAGE:CUDA>:-std=c++20;--expt-relaxed-constexpr>")
target_link_libraries(cohist_worklist PRIVATE Threads::Threads)

target_link_libraries(cohist PRIVATE cohist_worklist)
target_sources(cohist PRIVATE profiler_range.cpp)

if(NOT COHIST_HAS_CUDA)
  target_sources(cohist_worklist PRIVATE partitioner/no_cuda.cpp)
  return()
endif()
target_sources(cohist_worklist PRIVATE cuda/driver.cpp cuda/grid_device.cpp)
target_link_libraries(cohist_worklist PRIVATE CUDA::cudart_static ${CMAKE_DL_LIBS})
# A minimal CUDA installation has no NVTX.
find_file(COHIST_NVTX_HEADER nvtx3/nvToolsExt.h PATHS ${CUDAToolkit_INCLUDE_DIRS} NO_DEFAULT_PATH)
if(COHIST_NVTX_HEADER)
  target_compile_definitions(cohist PRIVATE COHIST_NVTX)
endif()
