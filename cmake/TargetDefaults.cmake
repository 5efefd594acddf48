# The compiler settings of every target in this project.
function(cohist_target_defaults target)
  set_target_properties(${target} PROPERTIES CXX_EXTENSIONS OFF POSITION_INDEPENDENT_CODE ON
                        OPTIMIZE_DEPENDENCIES ON)
  # Most of a file's time goes on the standard templates, which files in a batch share.
  if(NOT COHIST_BATCH EQUAL 1)
    set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE ${COHIST_BATCH})
  endif()
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR}/generated)
  # Edges must round as NumPy's do, so nothing may be fused. Nothing here reads floating-point
  # flags, and saying so lets the binning loops vectorise.
  set(cxx -ffp-contract=off -fno-trapping-math -Wall -Wextra -Wpedantic -Wshadow -Wconversion)
  # CMake before 3.25.2 does not know that nvcc has C++20.
  set(cuda -std=c++20 --expt-relaxed-constexpr)
  if(COHIST_WARNINGS_AS_ERRORS)
    list(APPEND cxx -Werror)
    list(APPEND cuda --Werror=all-warnings)
  endif()
  if(COHIST_SANITIZE)
    list(APPEND cxx -fsanitize=${COHIST_SANITIZE} -fno-sanitize-recover=all)
    target_link_options(${target} PUBLIC -fsanitize=${COHIST_SANITIZE})
  endif()
  target_compile_options(${target} PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:${cxx}>"
                                           "$<$<COMPILE_LANGUAGE:CUDA>:${cuda}>")
endfunction()
