# Runs the MPI example, which the package test has built, with two ranks on a file of an odd size.
set(scratch ${BUILD}/package_test)
if(NOT EXISTS ${scratch}/build/mpi_count)
  message("Skipped: there is no MPI")
  return()
endif()
load_cache(${scratch}/build READ_WITH_PREFIX "" MPIEXEC_EXECUTABLE)
string(REPEAT "A" 70001 first)
string(REPEAT "BC" 50000 second)
file(WRITE ${scratch}/letters "${first}${second}")

# Open MPI is to run as anyone, on any number of cores, and only through shared memory.
set(ENV{OMPI_ALLOW_RUN_AS_ROOT} 1)
set(ENV{OMPI_ALLOW_RUN_AS_ROOT_CONFIRM} 1)
set(ENV{OMPI_MCA_rmaps_base_oversubscribe} 1)
set(ENV{OMPI_MCA_btl} ^tcp,openib,ofi)
set(ENV{OMPI_MCA_pml} ob1)
execute_process(COMMAND ${MPIEXEC_EXECUTABLE} -n 2 ${scratch}/build/mpi_count ${scratch}/letters
                OUTPUT_VARIABLE output COMMAND_ERROR_IS_FATAL ANY)
string(REPEAT "0\n" 65 before)
string(REPEAT "0\n" 188 after)
if(NOT output STREQUAL "${before}70001\n50000\n50000\n${after}")
  message(FATAL_ERROR "The example printed: ${output}")
endif()
