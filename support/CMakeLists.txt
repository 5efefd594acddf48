target_sources(cohist PRIVATE fork.cpp host.cpp pages.cpp policy_choice.cpp profiler_range.cpp
                              split.cpp thread_pool.cpp)
if(COHIST_HAS_CUDA)
  target_sources(cohist PRIVATE cuda/driver.cpp)
  # A minimal CUDA installation has no NVTX.
  find_file(COHIST_NVTX_HEADER nvtx3/nvToolsExt.h PATHS ${CUDAToolkit_INCLUDE_DIRS} NO_DEFAULT_PATH)
  if(COHIST_NVTX_HEADER)
    target_compile_definitions(cohist PRIVATE COHIST_NVTX)
  endif()
endif()
