# Debian's cross compiler, with the headers and libraries that make-root has unpacked.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
get_filename_component(CMAKE_SYSROOT "${CMAKE_CURRENT_LIST_DIR}/../../build/aarch64/root" ABSOLUTE)
set(CMAKE_C_COMPILER /usr/bin/aarch64-linux-gnu-gcc)
set(libraries "${CMAKE_SYSROOT}/usr/lib/aarch64-linux-gnu")
# The compiler has a C library of its own, which it would otherwise find first.
set(CMAKE_C_FLAGS_INIT "-B${libraries} -L${libraries} -nostdinc -iwithprefix include")
string(APPEND CMAKE_C_FLAGS_INIT " -idirafter =/usr/include/aarch64-linux-gnu -idirafter =/usr/include")
# Distributions sign return addresses, so the programs that the tests profile do too.
string(APPEND CMAKE_C_FLAGS_INIT " -mbranch-protection=standard")
set(CMAKE_EXE_LINKER_FLAGS_INIT "-Wl,-rpath-link,${libraries}")
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(ENV{PKG_CONFIG_LIBDIR} "${libraries}/pkgconfig:${CMAKE_SYSROOT}/usr/share/pkgconfig")
set(ENV{PKG_CONFIG_SYSROOT_DIR} "${CMAKE_SYSROOT}")
