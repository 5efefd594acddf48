target_sources(cohist PRIVATE host.cpp pages.cpp thread_pool.cpp)
if(COHIST_HAS_CUDA)
  target_sources(cohist PRIVATE cuda_driver.cpp)
endif()
