cmake_minimum_required(VERSION 3.22)
project(cohist VERSION 0.3.0 LANGUAGES CXX
        DESCRIPTION "Exact histograms, counted by CPU threads and GPU blocks together")

set(COHIST_BUILD_CLI ${PROJECT_IS_TOP_LEVEL} CACHE STRING
    "Build the cohist command: ON, OFF, or AUTO if its libraries are found")
option(COHIST_BUILD_PYTHON "Build the Python module, with the nanobind of Python_EXECUTABLE" OFF)
option(COHIST_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(COHIST_WARNINGS_AS_ERRORS "Fail on a compiler warning" OFF)
set(COHIST_CUDA AUTO CACHE STRING
    "Build for GPUs: ON, OFF, AUTO if nvcc is found, or NATIVE if a GPU is found too")
set(COHIST_WITHOUT "" CACHE STRING "File formats to leave out, of PNG;JPEG;TIFF;CSV")
set(COHIST_SANITIZE "" CACHE STRING "Sanitizers, such as address,undefined or thread")
set(COHIST_BATCH 1 CACHE STRING "Source files to compile as one, or 0 for all of a target")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

include(GNUInstallDirs)
include(cmake/Cuda.cmake)
include(cmake/Policies.cmake)
include(cmake/TargetDefaults.cmake)
find_package(Threads REQUIRED)

# In the wheels of scripts/wheel, the module and the command share one copy of the kernels.
if(COHIST_PORTABLE_WHEEL)
  add_library(cohist SHARED)
  target_link_options(cohist PRIVATE LINKER:--exclude-libs,ALL LINKER:-Bsymbolic)
  target_sources(cohist PRIVATE $<TARGET_OBJECTS:cohist_worklist>)
else()
  add_library(cohist STATIC)
endif()
add_library(cohist::cohist ALIAS cohist)
cohist_target_defaults(cohist)
target_compile_definitions(cohist PRIVATE COHIST_VERSION="${PROJECT_VERSION}")
target_include_directories(cohist PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                         $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(cohist PRIVATE Threads::Threads)
if(COHIST_HAS_CUDA)
  target_link_libraries(cohist PRIVATE CUDA::cudart_static ${CMAKE_DL_LIBS})
endif()

add_subdirectory(support)
add_subdirectory(kernels)
add_subdirectory(src)
include(cmake/Manual.cmake)
include(cmake/Install.cmake)
if(COHIST_BUILD_PYTHON)
  add_subdirectory(python)
endif()

if(COHIST_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
