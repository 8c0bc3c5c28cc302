# Only `make fuzz` builds this, with clang. Other builds list it, for the linter.
if(NOT builds_cluster OR NOT native_profiler)
  return()
endif()
file(GLOB fuzz_sources CONFIGURE_DEPENDS fuzz/*.c)
add_executable(fuzz EXCLUDE_FROM_ALL ${fuzz_sources})
target_compile_definitions(fuzz PRIVATE "FUZZ_DATA=\"${CMAKE_CURRENT_SOURCE_DIR}/data\"")
target_link_libraries(fuzz PRIVATE jobvitals_cluster)
target_link_options(fuzz PRIVATE -fsanitize=fuzzer -Wl,--wrap=clickhouse_send)
