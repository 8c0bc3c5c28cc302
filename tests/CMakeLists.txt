pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")

add_library(test_support STATIC support/fixture.c)
target_include_directories(test_support PUBLIC .)
target_link_libraries(test_support PUBLIC jobvitals_core PkgConfig::CMOCKA)

# cmocka 2 deprecates assertions whose successors cmocka 1 lacks.
target_compile_options(test_support PUBLIC -Wno-deprecated-declarations)

file(GLOB_RECURSE unit_tests CONFIGURE_DEPENDS unit/*.c)
foreach(source ${unit_tests})
  get_filename_component(name "${source}" NAME_WE)
  add_executable(${name} "${source}")
  target_link_libraries(${name} PRIVATE test_support)
  add_test(NAME ${name} COMMAND ${name})
endforeach()

add_executable(workload support/workload.c)
target_link_libraries(workload PRIVATE Threads::Threads)

add_library(fake_nvml SHARED support/fake_nvml.c)
target_compile_options(fake_nvml PRIVATE -Wno-missing-prototypes)
set_target_properties(fake_nvml PROPERTIES OUTPUT_NAME nvidia-ml SOVERSION 1
                      LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests/fake-nvml")

add_library(stepped_clock MODULE support/stepped_clock.c)
