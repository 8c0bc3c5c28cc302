# libjobvitals, with its header, pkg-config file and example.
file(STRINGS include/jobvitals/version.h version REGEX "JOBVITALS_VERSION")
string(REGEX MATCH "[0-9]+\\.[0-9.]+" version "${version}")

add_library(jobvitals_api SHARED src/api/jobvitals.c)
target_include_directories(jobvitals_api PRIVATE
                           $<TARGET_PROPERTY:jobvitals_core,INTERFACE_INCLUDE_DIRECTORIES>)
# The archive without its libraries, so that linking fails if what is used of it needs one.
target_link_libraries(jobvitals_api PRIVATE "$<TARGET_FILE:jobvitals_core>" -Wl,-z,defs)
add_dependencies(jobvitals_api jobvitals_core)
set_target_properties(jobvitals_api PROPERTIES OUTPUT_NAME jobvitals VERSION ${version} SOVERSION 0
                      LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")

# Its paths are relative to its own place, so that an installation can be moved.
file(RELATIVE_PATH pc_to_prefix "${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig" "${CMAKE_INSTALL_PREFIX}")
string(REGEX REPLACE "/$" "" pc_to_prefix "${pc_to_prefix}")
file(RELATIVE_PATH prefix_to_lib "${CMAKE_INSTALL_PREFIX}" "${CMAKE_INSTALL_FULL_LIBDIR}")
file(RELATIVE_PATH prefix_to_include "${CMAKE_INSTALL_PREFIX}" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
configure_file(cmake/jobvitals.pc.in jobvitals.pc @ONLY)

install(TARGETS jobvitals_api LIBRARY DESTINATION "${CMAKE_INSTALL_LIBDIR}")
install(FILES "${PROJECT_BINARY_DIR}/jobvitals.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")
install(DIRECTORY include/jobvitals DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
