# Man pages and shell completion, made from the executables' own help, into build/share/.
if(CMAKE_CROSSCOMPILING)
  add_custom_target(manual)
  return()
endif()

set(share "${PROJECT_BINARY_DIR}/share")
file(GLOB manual_inputs CONFIGURE_DEPENDS scripts/make-manual scripts/manual/*)
if(builds_cluster)
  list(APPEND manual_inputs jobvitals-cluster)
endif()
add_custom_command(
  OUTPUT "${share}/man/man1/jobvitals.1"
  COMMAND "${PROJECT_SOURCE_DIR}/scripts/make-manual" "$<TARGET_FILE_DIR:jobvitals>" "${share}"
  DEPENDS jobvitals jobstats ${manual_inputs}
  VERBATIM)
add_custom_target(manual ALL DEPENDS "${share}/man/man1/jobvitals.1")

if(SKBUILD)
  install(DIRECTORY "${share}" DESTINATION "${SKBUILD_DATA_DIR}")
else()
  install(DIRECTORY "${share}/" DESTINATION "${CMAKE_INSTALL_DATADIR}")
endif()
