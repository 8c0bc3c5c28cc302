# The wheel's layout. The executables are in it twice: as commands, and inside the package, which then
# need not search for them. Both places have the libraries at ../lib/jobvitals.
set_target_properties(jobvitals jobstats PROPERTIES INSTALL_RPATH "$ORIGIN/../lib/jobvitals"
                      INSTALL_RPATH_USE_LINK_PATH OFF)
# Among the wheel's scripts, their run path would hold only after installing, and auditwheel would refuse them.
install(TARGETS jobvitals jobstats RUNTIME DESTINATION "${SKBUILD_DATA_DIR}/bin")
install(TARGETS jobvitals RUNTIME DESTINATION jobvitals/bin)

set(JOBVITALS_BUNDLE "" CACHE PATH "Libraries for the wheel, in place of this machine's")
if(JOBVITALS_BUNDLE)
  install(DIRECTORY "${JOBVITALS_BUNDLE}/package/" DESTINATION jobvitals/lib/jobvitals)
  install(DIRECTORY "${JOBVITALS_BUNDLE}/commands/" DESTINATION "${SKBUILD_DATA_DIR}/lib/jobvitals"
          USE_SOURCE_PERMISSIONS)
  return()
endif()

install(CODE "set(places \"\${CMAKE_INSTALL_PREFIX}/jobvitals\" \"${SKBUILD_DATA_DIR}\")")
install(CODE [[
  # The C library must be the machine's own.
  file(GET_RUNTIME_DEPENDENCIES EXECUTABLES "$<TARGET_FILE:jobvitals>"
       RESOLVED_DEPENDENCIES_VAR libraries
       PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(c|m|dl|pthread|rt)\\.so")
  file(GLOB licences /usr/share/doc/libjansson4/copyright /usr/share/doc/libyaml-0-2/copyright
       /usr/share/doc/zlib1g/copyright /usr/share/licenses/jansson/* /usr/share/licenses/libyaml/*
       /usr/share/licenses/zlib/*)
  foreach(place ${places})
    foreach(library ${libraries})
      get_filename_component(name "${library}" NAME)
      configure_file("${library}" "${place}/lib/jobvitals/${name}" COPYONLY)
    endforeach()
    foreach(licence ${licences})
      string(REGEX REPLACE ".*/([^/]+)/([^/]+)$" "\\1.\\2" name "${licence}")
      configure_file("${licence}" "${place}/lib/jobvitals/${name}" COPYONLY)
    endforeach()
  endforeach()
]])
