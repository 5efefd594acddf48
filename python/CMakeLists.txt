find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(cohist_python NOMINSIZE NB_SUPPRESS_WARNINGS
                    src/answers.cpp src/arrow.cpp src/axis.cpp src/bincount.cpp src/engine.cpp
                    src/histogram.cpp src/memory.cpp src/module.cpp)
cohist_target_defaults(cohist_python)
set_target_properties(cohist_python PROPERTIES OUTPUT_NAME _core)
target_link_libraries(cohist_python PRIVATE cohist)
# The CUDA runtime inside must not meet that of PyTorch or CuPy.
target_link_options(cohist_python PRIVATE LINKER:--exclude-libs,ALL)
install(TARGETS cohist_python LIBRARY DESTINATION cohist COMPONENT python EXCLUDE_FROM_ALL)

# With this folder on PYTHONPATH, a build can be imported without installing it.
set(package ${CMAKE_CURRENT_BINARY_DIR}/cohist)
set_target_properties(cohist_python PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package})
file(MAKE_DIRECTORY ${package})
file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/cohist cohist/*.py*)
foreach(source ${sources})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/cohist/${source} ${package}/${source} SYMBOLIC)
endforeach()
