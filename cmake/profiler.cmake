# Sets native_profiler, and defines JOBVITALS_HAS_NATIVE_PROFILER, or takes src/profile/native out
# of `sources`. Only elfutils' headers are needed: its libraries are loaded at run time.
set(JOBVITALS_PROFILER AUTO CACHE STRING
    "Build the native stack sampler: ON, OFF, or AUTO for if elfutils' headers are there")

set(native_profiler OFF)
if(JOBVITALS_PROFILER)
  find_path(LIBDW_INCLUDE_DIR elfutils/libdwelf.h)
  find_path(LIBELF_INCLUDE_DIR gelf.h)
  if(NOT CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|aarch64)$" OR NOT CMAKE_SIZEOF_VOID_P EQUAL 8)
    set(obstacle "they need x86-64 or aarch64")
  elseif(NOT LIBDW_INCLUDE_DIR OR NOT LIBELF_INCLUDE_DIR)
    set(obstacle "elfutils' headers (libdw-dev or elfutils-devel) are missing")
  else()
    set(native_profiler ON)
  endif()
  if(NOT native_profiler AND JOBVITALS_PROFILER STREQUAL "AUTO")
    message(WARNING "Native stacks are left out: ${obstacle}. "
                    "-DJOBVITALS_PROFILER=OFF skips this step.")
  elseif(NOT native_profiler)
    message(FATAL_ERROR "Native stacks cannot be built: ${obstacle}")
  endif()
endif()

if(native_profiler)
  add_compile_definitions(JOBVITALS_HAS_NATIVE_PROFILER)
  include_directories(SYSTEM "${LIBDW_INCLUDE_DIR}" "${LIBELF_INCLUDE_DIR}")
else()
  list(FILTER sources EXCLUDE REGEX "^src/profile/native/")
endif()
