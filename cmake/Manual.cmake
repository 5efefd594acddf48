# Has the command write its man page and its completion into share/ in the build.
if(NOT TARGET cohist_cli OR CMAKE_CROSSCOMPILING OR COHIST_SANITIZE)
  return()
endif()
set(man ${PROJECT_BINARY_DIR}/share/man/man1)
set(completions ${PROJECT_BINARY_DIR}/share/bash-completion/completions)
add_custom_command(OUTPUT ${man}/cohist.1 ${completions}/cohist
                   COMMAND ${CMAKE_COMMAND} -E make_directory ${man} ${completions}
                   COMMAND cohist_cli help --man > ${man}/cohist.1
                   COMMAND cohist_cli help --completion > ${completions}/cohist
                   DEPENDS cohist_cli VERBATIM)
add_custom_target(cohist_manual ALL DEPENDS ${man}/cohist.1 ${completions}/cohist)
install(DIRECTORY ${PROJECT_BINARY_DIR}/share/ TYPE DATA OPTIONAL)
