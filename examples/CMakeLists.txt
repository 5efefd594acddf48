# A project of its own, which uses an installed cohist.
cmake_minimum_required(VERSION 3.22)
project(cohist_examples LANGUAGES CXX)

find_package(cohist REQUIRED)
add_executable(quarters quarters.cpp)
target_link_libraries(quarters PRIVATE cohist::cohist)

set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI COMPONENTS CXX)
if(MPI_FOUND)
  add_executable(mpi_count mpi_count.cpp)
  target_link_libraries(mpi_count PRIVATE cohist::cohist MPI::MPI_CXX)
endif()
