include(CMakePackageConfigHelpers)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/cohist)

install(TARGETS cohist cohist_worklist EXPORT cohistTargets)
install(DIRECTORY include/cohist TYPE INCLUDE)
# What worklist.hpp includes.
set(detail ${CMAKE_INSTALL_INCLUDEDIR}/cohist/detail/support)
install(DIRECTORY support/policies support/worklist DESTINATION ${detail} FILES_MATCHING PATTERN *.hpp)
install(FILES support/policy.hpp support/policy_list.hpp support/portable.hpp support/timekeeper.hpp
              ${PROJECT_BINARY_DIR}/generated/support/all_policies.hpp DESTINATION ${detail})
install(EXPORT cohistTargets NAMESPACE cohist:: DESTINATION ${package_dir})
if(TARGET cohist_cli)
  install(TARGETS cohist_cli)
endif()

configure_package_config_file(cmake/cohistConfig.cmake.in cohistConfig.cmake
                              INSTALL_DESTINATION ${package_dir})
write_basic_package_version_file(cohistConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/cohistConfig.cmake
              ${PROJECT_BINARY_DIR}/cohistConfigVersion.cmake DESTINATION ${package_dir})
