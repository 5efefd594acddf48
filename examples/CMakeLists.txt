# A project of its own, which uses an installed cohist.
cmake_minimum_required(VERSION 3.22)
project(cohist_examples LANGUAGES CXX)

set(CMAKE_BUILD_TYPE Release)
find_package(cohist REQUIRED)
add_executable(quarters quarters.cpp)
target_link_libraries(quarters PRIVATE cohist::cohist)

if(cohist_HAS_CUDA)
  set(CMAKE_CUDA_COMPILER ${CUDAToolkit_NVCC_EXECUTABLE} CACHE FILEPATH "")
  set(CMAKE_CUDA_ARCHITECTURES 75 CACHE STRING "")  # claims need 70 or later
  enable_language(CUDA)
else()
  set_source_files_properties(mandelbrot.cu PROPERTIES LANGUAGE CXX)
endif()
add_executable(mandelbrot mandelbrot.cu)
target_link_libraries(mandelbrot PRIVATE cohist::worklist)

set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI COMPONENTS CXX)
if(MPI_FOUND)
  add_executable(mpi_count mpi_count.cpp)
  target_link_libraries(mpi_count PRIVATE cohist::cohist MPI::MPI_CXX)
endif()
