cmake_minimum_required(VERSION 3.16)
project(jobvitals LANGUAGES C)

option(JOBVITALS_TESTS "Build the tests and their helpers" OFF)
option(JOBVITALS_SANITIZE "Build with AddressSanitizer and UBSan" OFF)
set(JOBVITALS_WEB AUTO CACHE STRING "Build the HTML report: ON, OFF, or AUTO for if npm works")
option(JOBVITALS_WERROR "Treat warnings as errors" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "" FORCE)
endif()
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
# Libraries from a module or a conda environment are still found after installing.
if(NOT DEFINED CMAKE_INSTALL_RPATH)
  set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
endif()

add_compile_definitions(_GNU_SOURCE _FILE_OFFSET_BITS=64)
add_compile_options(-std=c17 -Wall -Wextra -Wshadow -Wconversion -Wstrict-prototypes
                    -Wmissing-prototypes -Wno-sign-conversion -fstack-protector-strong
                    -ffunction-sections "-ffile-prefix-map=${PROJECT_SOURCE_DIR}/=")
# With symbols bound at the start, forked helpers never page in the loader and its tables.
add_link_options(-Wl,--gc-sections -Wl,--as-needed -Wl,-z,now)
if(JOBVITALS_WERROR)
  add_compile_options(-Werror)
endif()
if(JOBVITALS_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -O1)
  add_link_options(-fsanitize=address,undefined)
  # Beside a shared libasan, GCC's shared libubsan ignores the log_path that the tests give it.
  if(CMAKE_C_COMPILER_ID STREQUAL "GNU")
    add_link_options(-static-libasan -static-libubsan)
  endif()
endif()

include(GNUInstallDirs)
find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(LIBRARIES REQUIRED IMPORTED_TARGET jansson>=2.13 yaml-0.1 zlib)
find_path(UTHASH_INCLUDE_DIR uthash.h)
if(NOT UTHASH_INCLUDE_DIR)
  message(FATAL_ERROR "uthash.h is missing; docs/install.md says where to get it")
endif()

function(embed input symbol)
  set(output "${PROJECT_BINARY_DIR}/${symbol}.c")
  add_custom_command(
    OUTPUT "${output}"
    COMMAND "${CMAKE_COMMAND}" "-DINPUT=${input}" "-DOUTPUT=${output}" "-DSYMBOL=${symbol}"
            -P "${PROJECT_SOURCE_DIR}/cmake/embed.cmake"
    DEPENDS "${input}" cmake/embed.cmake
    VERBATIM)
  set(embedded_sources ${embedded_sources} "${output}" PARENT_SCOPE)
endfunction()

foreach(name plots jobstats collectors findings nodes)
  embed("${PROJECT_SOURCE_DIR}/config/${name}.yaml" built_in_${name}_yaml)
endforeach()
embed("${PROJECT_SOURCE_DIR}/config/grafana.json" built_in_grafana_json)
include(cmake/library.cmake)
include(cmake/web.cmake)
embed("${web_script}" built_in_script)
embed("${web_styles}" built_in_styles)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE "${PROJECT_SOURCE_DIR}" src/*.c)
file(GLOB jobstats_sources CONFIGURE_DEPENDS RELATIVE "${PROJECT_SOURCE_DIR}" src/cli/jobstats/*.c)
list(REMOVE_ITEM sources src/cli/main.c src/api/jobvitals.c ${jobstats_sources})
include(cmake/profiler.cmake)
include(cmake/cluster.cmake)

# The kernel's counters wrap, and an emulated /proc can hold any number.
set(collector_sources ${sources})
list(FILTER collector_sources INCLUDE REGEX "^src/(collect|kernel|scheduler)/")
set_source_files_properties(${collector_sources} PROPERTIES COMPILE_OPTIONS -fwrapv)

option(JOBVITALS_HAS_GNUPLOT "For `make dist`: gnuplot is in lib/jobvitals/ of the installation" OFF)
if(JOBVITALS_HAS_GNUPLOT)
  set_source_files_properties(src/base/installation.c PROPERTIES COMPILE_DEFINITIONS JOBVITALS_HAS_GNUPLOT)
endif()

add_library(jobvitals_core STATIC ${sources} ${embedded_sources})
target_include_directories(jobvitals_core PUBLIC src include)
target_include_directories(jobvitals_core SYSTEM PUBLIC "${UTHASH_INCLUDE_DIR}")
target_link_libraries(jobvitals_core PUBLIC PkgConfig::LIBRARIES Threads::Threads m ${CMAKE_DL_LIBS})
# For the C library. The wheel has none, but the same flags let a compiler cache serve both builds.
if(NOT JOBVITALS_SANITIZE)
  set_target_properties(jobvitals_core PROPERTIES POSITION_INDEPENDENT_CODE ON
                        C_VISIBILITY_PRESET hidden)
endif()

add_executable(jobvitals src/cli/main.c)
list(REMOVE_ITEM jobstats_sources src/cli/jobstats/main.c)
add_library(jobstats_command OBJECT ${jobstats_sources})
target_link_libraries(jobstats_command PUBLIC jobvitals_core)
add_executable(jobstats src/cli/jobstats/main.c)
# In the order of the folders, so that code which a monitor never runs lies on pages of its own.
target_link_libraries(jobvitals PRIVATE -Wl,--whole-archive jobvitals_core -Wl,--no-whole-archive)
target_link_libraries(jobstats PRIVATE jobstats_command)

if(builds_cluster)
  list(REMOVE_ITEM cluster_sources src/cli/cluster/main.c)
  add_library(jobvitals_cluster STATIC ${cluster_sources})
  target_link_libraries(jobvitals_cluster PUBLIC jobvitals_core PkgConfig::HTTP)
  add_executable(jobvitals-cluster src/cli/cluster/main.c)
  target_link_libraries(jobvitals-cluster PRIVATE jobvitals_cluster)
  add_dependencies(jobvitals jobvitals-cluster)
  install(TARGETS jobvitals-cluster RUNTIME DESTINATION "${CMAKE_INSTALL_BINDIR}")
endif()

if(SKBUILD)
  include(cmake/manual.cmake)
  include(cmake/wheel.cmake)
elseif(NOT JOBVITALS_SANITIZE)
  include(cmake/manual.cmake)
  include(cmake/api.cmake)
  install(TARGETS jobvitals jobstats RUNTIME DESTINATION "${CMAKE_INSTALL_BINDIR}")
  install(FILES config/plots.yaml config/collectors.yaml config/findings.yaml
          DESTINATION "${CMAKE_INSTALL_DATADIR}/jobvitals")
  # Laid out as in the source, so that the pages' links hold. Compose's own files hold passwords.
  install(DIRECTORY docs deploy examples DESTINATION "${CMAKE_INSTALL_DOCDIR}"
          PATTERN .env EXCLUDE PATTERN grafana EXCLUDE)
  install(FILES README.md CHANGELOG.md LICENSE DESTINATION "${CMAKE_INSTALL_DOCDIR}")
endif()

if(JOBVITALS_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench EXCLUDE_FROM_ALL)
endif()
