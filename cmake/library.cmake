# Compiles config/library/ in, as the table built_in_library. Panels are listed in this order.
set(library_parts gpu cpu memory storage network applications jobs dashboards)

set(declarations "")
set(rows "")
foreach(name ${library_parts})
  embed("${PROJECT_SOURCE_DIR}/config/library/${name}.yaml" built_in_library_${name})
  string(APPEND declarations "extern const char built_in_library_${name}[];\n")
  string(APPEND rows "    {\"built-in library/${name}.yaml\", built_in_library_${name}},\n")
endforeach()
file(GENERATE OUTPUT "${PROJECT_BINARY_DIR}/built_in_library.c" CONTENT
     "#include \"config/built_in.h\"\n${declarations}
const struct built_in_file built_in_library[] = {\n${rows}    {0, 0}};\n")
list(APPEND embedded_sources "${PROJECT_BINARY_DIR}/built_in_library.c")
