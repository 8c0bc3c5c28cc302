# Man pages and shell completion, made from the commands' tables of options, into build/share/.
# The generator is a program of its own, so that the installed ones hold none of its code.
if(CMAKE_CROSSCOMPILING AND NOT CMAKE_CROSSCOMPILING_EMULATOR)
  add_custom_target(manual)
  return()
endif()

set(share "${PROJECT_BINARY_DIR}/share")
set(manual_source "${PROJECT_SOURCE_DIR}/tools/manual")
file(GLOB manual_code CONFIGURE_DEPENDS "${manual_source}/*.c")
file(GLOB manual_texts CONFIGURE_DEPENDS "${manual_source}/*.man" "${manual_source}/complete.*")
add_executable(make-manual ${manual_code})
set_target_properties(make-manual PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tools")
target_link_libraries(make-manual PRIVATE jobstats_command jobvitals_core)
if(builds_cluster)
  target_link_libraries(make-manual PRIVATE jobvitals_cluster)
  target_compile_definitions(make-manual PRIVATE JOBVITALS_HAS_CLUSTER)
endif()
add_custom_command(
  OUTPUT "${share}/man/man1/jobvitals.1"
  COMMAND make-manual "${manual_source}" "${share}"
  DEPENDS make-manual ${manual_texts}
  VERBATIM)
add_custom_target(manual ALL DEPENDS "${share}/man/man1/jobvitals.1")

if(SKBUILD)
  install(DIRECTORY "${share}" DESTINATION "${SKBUILD_DATA_DIR}")
else()
  install(DIRECTORY "${share}/" DESTINATION "${CMAKE_INSTALL_DATADIR}")
endif()
