pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")

add_library(test_support STATIC support/fixture.c)
target_include_directories(test_support PUBLIC .)
target_link_libraries(test_support PUBLIC jobvitals_core PkgConfig::CMOCKA)

# cmocka 2 deprecates assertions whose successors cmocka 1 lacks.
target_compile_options(test_support PUBLIC -Wno-deprecated-declarations)

file(GLOB_RECURSE unit_tests CONFIGURE_DEPENDS unit/*.c)
if(NOT builds_cluster)
  list(FILTER unit_tests EXCLUDE REGEX "/unit/cluster/")
endif()
include(profiled.cmake)
foreach(source ${unit_tests})
  get_filename_component(name "${source}" NAME_WE)
  add_executable(${name} "${source}")
  target_link_libraries(${name} PRIVATE test_support)
  if(source MATCHES "/unit/cluster/")
    target_link_libraries(${name} PRIVATE jobvitals_cluster)
  endif()
  add_test(NAME ${name} COMMAND ${name})
endforeach()

add_executable(workload support/workload.c)
target_link_libraries(workload PRIVATE Threads::Threads)

add_executable(skipping support/skipping.c)
target_link_libraries(skipping PRIVATE test_support)
add_executable(faulty support/faulty.c)

if(builds_cluster)
  add_executable(ask_store support/ask_store.c)
  target_link_libraries(ask_store PRIVATE jobvitals_cluster)
endif()

target_link_libraries(test_counters PRIVATE pfm)
target_compile_definitions(test_real_nodes PRIVATE "NODES_DIR=\"${CMAKE_CURRENT_SOURCE_DIR}/data/nodes\"")

add_library(fake_nvml SHARED support/fake_nvml.c)
add_library(fake_cuda SHARED support/fake_cuda.c)
set_target_properties(fake_nvml PROPERTIES OUTPUT_NAME nvidia-ml)
set_target_properties(fake_cuda PROPERTIES OUTPUT_NAME cuda)
set_target_properties(fake_nvml fake_cuda PROPERTIES SOVERSION 1
                      COMPILE_OPTIONS -Wno-missing-prototypes
                      LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests/fake-nvml")

add_library(stepped_clock MODULE support/stepped_clock.c)
add_library(old_kernel MODULE support/old_kernel.c)
target_link_libraries(old_kernel PRIVATE ${CMAKE_DL_LIBS})
add_library(slow_files MODULE support/slow_files.c)
add_library(failing_read MODULE support/failing_read.c)
add_library(hurried_timer MODULE support/hurried_timer.c)
add_library(software_pmu MODULE support/software_pmu.c)
target_link_libraries(software_pmu PRIVATE ${CMAKE_DL_LIBS})

include(python_stacks.cmake)
include(fuzz.cmake)

# The longest starts first.
set_tests_properties(test_recording PROPERTIES COST 100)
