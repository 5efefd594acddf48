find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module
             ${SKBUILD_SABI_COMPONENT})
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

if(SKBUILD_SABI_COMPONENT)
  set(abi STABLE_ABI)
endif()
nanobind_add_module(cohist_python ${abi} NOMINSIZE NB_SUPPRESS_WARNINGS
                    src/arrow.cpp src/axis.cpp src/bincount.cpp src/blocks.cpp src/engine.cpp
                    src/histogram.cpp src/memory.cpp src/module.cpp src/queries.cpp src/uhi.cpp)
cohist_target_defaults(cohist_python)
set_target_properties(cohist_python PROPERTIES OUTPUT_NAME _core)
target_link_libraries(cohist_python PRIVATE cohist)
# The CUDA runtime inside must not meet that of PyTorch or CuPy.
target_link_options(cohist_python PRIVATE LINKER:--exclude-libs,ALL)

# What goes into a wheel.
set(in_wheel COMPONENT python EXCLUDE_FROM_ALL)
install(TARGETS cohist_python LIBRARY DESTINATION cohist ${in_wheel})
if(TARGET cohist_cli)
  install(TARGETS cohist_cli RUNTIME DESTINATION _cohist_command ${in_wheel})
endif()
if(TARGET cohist_manual AND SKBUILD)
  install(DIRECTORY ${PROJECT_BINARY_DIR}/share DESTINATION ${SKBUILD_DATA_DIR} ${in_wheel})
endif()
if(COHIST_PORTABLE_WHEEL)
  install(TARGETS cohist LIBRARY DESTINATION cohist ${in_wheel})
  set_target_properties(cohist_python cohist_cli PROPERTIES INSTALL_RPATH $ORIGIN/../cohist)
  install(DIRECTORY ${COHIST_LICENCES}/ DESTINATION ${SKBUILD_METADATA_DIR}/licenses ${in_wheel})
elseif(SKBUILD AND TARGET cohist_cli)
  set_target_properties(cohist_cli PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
endif()

# With this folder on PYTHONPATH, a build can be imported without installing it.
set_target_properties(cohist_python PROPERTIES
                      LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/cohist)
set(launcher ${CMAKE_CURRENT_BINARY_DIR}/_cohist_command)
file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/cohist ${launcher})
file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} cohist/*.py* _cohist_command/*.py)
foreach(source ${sources})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${source} ${CMAKE_CURRENT_BINARY_DIR}/${source} SYMBOLIC)
endforeach()
file(CREATE_LINK ${PROJECT_BINARY_DIR}/cohist ${launcher}/cohist SYMBOLIC)

if(NOT TARGET cohist_cli)
  set(cause "COHIST_BUILD_CLI was off")
  if(COHIST_COMMAND_LACKS)
    set(cause "CMake did not find ${COHIST_COMMAND_LACKS}. On Debian or Ubuntu, install libcli11-dev \
libfmt-dev nlohmann-json3-dev, and for images libpng-dev libjpeg-dev libtiff-dev libexpat1-dev, \
and for compressed files zlib1g-dev libzstd-dev. \
Then install cohist again, with pip's --no-cache-dir")
  endif()
  file(WRITE ${launcher}/missing.txt "this package was built without the command, because ${cause}\n")
  install(FILES ${launcher}/missing.txt DESTINATION _cohist_command ${in_wheel})
endif()
