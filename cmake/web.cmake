# Sets web_script and web_styles: the bundle of web/, or an empty file if it is left out.
set(web "${PROJECT_BINARY_DIR}/web")
set(web_script "${web}/empty")
set(web_styles "${web}/empty")
if(NOT EXISTS "${web}/empty")
  file(WRITE "${web}/empty" "")
endif()
if(NOT JOBVITALS_WEB)
  return()
endif()

foreach(name package.json package-lock.json)
  configure_file(web/${name} "${web}/${name}" COPYONLY)
endforeach()
file(SHA256 "${web}/package-lock.json" lock_hash)
set(installed "${web}/node_modules/.installed-${lock_hash}")
if(NOT EXISTS "${installed}")
  message(STATUS "Fetching uPlot, d3-flame-graph and esbuild with npm")
  execute_process(COMMAND npm ci --omit=dev --ignore-scripts --no-audit --no-fund --fetch-retries=1
                          --no-update-notifier
                  WORKING_DIRECTORY "${web}" TIMEOUT 120 RESULT_VARIABLE failure)
  if(failure AND JOBVITALS_WEB STREQUAL "AUTO")
    message(WARNING "`npm ci` failed (${failure}), so `jobvitals report` is left out. "
                    "-DJOBVITALS_WEB=OFF skips this step.")
    return()
  elseif(failure)
    message(FATAL_ERROR "`npm ci` failed (${failure})")
  endif()
  file(WRITE "${installed}" "")
endif()

set(web_script "${web}/bundle.js")
set(web_styles "${web}/bundle.css")
file(GLOB web_sources CONFIGURE_DEPENDS web/src/* web/src/dashboard/* web/build.mjs)
add_custom_command(
  OUTPUT "${web_script}" "${web_styles}"
  COMMAND node "${PROJECT_SOURCE_DIR}/web/build.mjs"
  WORKING_DIRECTORY "${web}"
  DEPENDS ${web_sources} "${web}/package-lock.json"
  VERBATIM)
