/* Reads CPython's strings and line tables, checking what it finds. */
#pragma once

#include "base/buffer.h"
#include "profile/python/layout.h"

#define PY_MAX_CHARACTERS 1024

/* Appends the start of a str as UTF-8, and a NUL. */
bool py_string_read(struct py_memory *memory, const struct py_layout *layout, uint64_t string,
                    struct buffer *out);
/* The line of the instruction `index` code units into a code object; 0 if it has none. */
bool py_code_read_line(struct py_memory *memory, const struct py_layout *layout, uint64_t code,
                       int64_t index, int *line);
