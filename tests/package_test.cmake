# Installs the build, then builds and runs the examples as a project of their own.
set(scratch ${BUILD}/package_test)
file(REMOVE_RECURSE ${scratch})
foreach(step "--install;${BUILD};--prefix;${scratch}/prefix"
             "-S;${EXAMPLES};-B;${scratch}/build;-DCMAKE_PREFIX_PATH=${scratch}/prefix;-DCMAKE_CXX_COMPILER=${COMPILER}"
             "--build;${scratch}/build")
  execute_process(COMMAND ${CMAKE_COMMAND} ${step} COMMAND_ERROR_IS_FATAL ANY)
endforeach()
execute_process(COMMAND ${scratch}/build/quarters OUTPUT_VARIABLE output COMMAND_ERROR_IS_FATAL ANY)
if(NOT output MATCHES "^250000 250000 250000 250001 \n")
  message(FATAL_ERROR "The example printed: ${output}")
endif()
