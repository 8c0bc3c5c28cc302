/* The file, line and inlined functions at an address, from DWARF. */
#pragma once

#include "profile/native/debug_file.h"
#include "profile/native/spans.h"

#define SOURCE_MAX_PLACES 32

struct source_place {
    const char *function; /* possibly mangled, or NULL */
    const char *file;     /* or NULL */
    int line;
};

struct source_lines;

/* NULL if the binary has no DWARF, or more than `room_bytes` of it. It must outlive the result. */
struct source_lines *source_lines_read(const struct binary *binary,
                                       const struct debug_search *search, size_t room_bytes);
/* The function, and then each that is inlined into the one before. Returns their number, which is
 * at least one. The strings belong to `lines`. */
size_t source_lines_find(struct source_lines *lines, uint64_t address,
                         struct source_place out[SOURCE_MAX_PLACES]);
/* The unwind rules of .debug_frame, or NULL. They belong to `lines`. */
Dwarf_CFI *source_lines_unwind_rules(const struct source_lines *lines);
size_t source_lines_bytes(const struct source_lines *lines);
void source_lines_free(struct source_lines *lines);
