find_package(GTest REQUIRED)
include(GoogleTest)

add_library(cohist_harness STATIC harness/oracle.cpp harness/record_trial.cpp
                                  harness/report_checks.cpp harness/stand_in.cpp harness/trial.cpp
                                  harness/value_trial.cpp)
cohist_target_defaults(cohist_harness)
# The tests' own code takes longer to optimise than to run.
target_compile_options(cohist_harness PUBLIC -O1)
target_link_libraries(cohist_harness PUBLIC cohist_serial_sum GTest::gmock GTest::gtest_main)

function(cohist_test name)
  add_executable(${name} ${ARGN})
  cohist_target_defaults(${name})
  target_link_libraries(${name} PRIVATE cohist_harness)
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES PROPERTIES TIMEOUT 600)
endfunction()

cohist_test(counting_tests adaptive_test.cpp axis_test.cpp counting_test.cpp host_test.cpp interleaving_test.cpp
            plan_test.cpp policy_test.cpp records_test.cpp)
cohist_test(threading_tests query_test.cpp engine_test.cpp partitioner_test.cpp worklist_test.cpp)
if(TARGET cohist_cli)
  target_sources(threading_tests PRIVATE reader_test.cpp)
  target_link_libraries(threading_tests PRIVATE cohist_io)
  cohist_test(tools_tests fuzz/parsers.cpp parsers_test.cpp sweep_test.cpp)
  target_link_libraries(tools_tests PRIVATE cohist_tools)
  target_compile_definitions(tools_tests PRIVATE FUZZ_INPUTS="${CMAKE_CURRENT_SOURCE_DIR}/fuzz/inputs")
endif()
if(COHIST_SANITIZE MATCHES fuzzer)
  add_executable(fuzz_parsers fuzz/parsers.cpp)
  cohist_target_defaults(fuzz_parsers)
  target_link_libraries(fuzz_parsers PRIVATE cohist_tools -fsanitize=fuzzer)
endif()
if(COHIST_HAS_CUDA)
  cohist_test(gpu_tests gpu_fault_test.cpp gpu_test.cpp)
  target_link_libraries(gpu_tests PRIVATE CUDA::cudart_static)
  foreach(function cudaDeviceGetAttribute cudaMalloc cudaMallocManaged cudaHostAlloc cudaEventRecord cudaLaunchKernel)
    target_link_options(gpu_tests PRIVATE LINKER:--wrap=${function})
  endforeach()
endif()

if(COHIST_HAS_CUDA AND NOT COHIST_SANITIZE)
  add_executable(worklist_bench ../bench/worklist.cu)
  cohist_target_defaults(worklist_bench)
  target_compile_options(worklist_bench PRIVATE --extended-lambda)
  target_link_libraries(worklist_bench PRIVATE cohist::worklist)
  set_target_properties(worklist_bench PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
endif()

if(COHIST_SANITIZE)
  return()
endif()
add_test(NAME Package.AnOutsideProjectFindsAndLinksIt
         COMMAND ${CMAKE_COMMAND} -DBUILD=${PROJECT_BINARY_DIR} -DEXAMPLES=${PROJECT_SOURCE_DIR}/examples
                 -DCOMPILER=${CMAKE_CXX_COMPILER} -P ${CMAKE_CURRENT_SOURCE_DIR}/package_test.cmake)
add_test(NAME Package.TwoMpiRanksCountAFile
         COMMAND ${CMAKE_COMMAND} -DBUILD=${PROJECT_BINARY_DIR} -P ${CMAKE_CURRENT_SOURCE_DIR}/mpi_test.cmake)
set_tests_properties(Package.AnOutsideProjectFindsAndLinksIt PROPERTIES FIXTURES_SETUP examples)
set_tests_properties(Package.TwoMpiRanksCountAFile PROPERTIES FIXTURES_REQUIRED examples
                     SKIP_REGULAR_EXPRESSION "^Skipped" TIMEOUT 120)
