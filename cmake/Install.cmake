include(CMakePackageConfigHelpers)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/cohist)

install(TARGETS cohist EXPORT cohistTargets)
install(DIRECTORY include/cohist TYPE INCLUDE)
install(EXPORT cohistTargets NAMESPACE cohist:: DESTINATION ${package_dir})
if(COHIST_BUILD_CLI)
  install(TARGETS cohist_cli)
endif()

configure_package_config_file(cmake/cohistConfig.cmake.in cohistConfig.cmake
                              INSTALL_DESTINATION ${package_dir})
write_basic_package_version_file(cohistConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/cohistConfig.cmake
              ${PROJECT_BINARY_DIR}/cohistConfigVersion.cmake DESTINATION ${package_dir})
