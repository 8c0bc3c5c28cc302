# Sets builds_cluster, and moves the cluster executable's files from `sources` to `cluster_sources`.
# Only that executable links libcurl and libmicrohttpd, so a job's monitor never loads them.
set(JOBVITALS_CLUSTER AUTO CACHE STRING
    "Build agent, push, serve and grafana: ON, OFF, or AUTO for if their libraries are there")

set(cluster_sources ${sources})
list(FILTER cluster_sources INCLUDE REGEX "^src/(cli/)?cluster/")
list(FILTER sources EXCLUDE REGEX "^src/(cli/)?cluster/")

set(builds_cluster OFF)
if(JOBVITALS_CLUSTER AND NOT SKBUILD)
  pkg_check_modules(HTTP IMPORTED_TARGET libcurl>=7.61 libmicrohttpd>=0.9.59)
  set(obstacle "the headers of libcurl or libmicrohttpd are missing")
  if(HTTP_FOUND)
    set(builds_cluster ON)
  elseif(JOBVITALS_CLUSTER STREQUAL "AUTO")
    message(WARNING "The cluster's commands are left out: ${obstacle}. "
                    "-DJOBVITALS_CLUSTER=OFF skips this step.")
  else()
    message(FATAL_ERROR "The cluster's commands cannot be built: ${obstacle}")
  endif()
endif()
