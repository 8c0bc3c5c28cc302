/* Which kind of code lies at each address of a process. Reading it can block. */
#pragma once

#include "collect/spin/functions.h"

struct code_file {
    uint64_t device, inode;
    code_ranges ranges;
};

/* Those whose symbols have been read. The maps point into them. */
typedef ARRAY(struct code_file) code_files;

struct code_region {
    uint64_t start, end, file_offset;
    enum code_kind kind;
    code_ranges exceptions;
};

/* Zero is a valid empty one. The caller frees `regions.items`. */
struct code_map {
    ARRAY(struct code_region) regions;
    bool has[CODE_RUNTIMES];
    struct code_range go_waiters; /* addresses; empty unless it is a Go program with symbols */
};

/* `searches_program` looks for a runtime that is linked statically too. */
void code_map_read(struct code_map *map, code_files *files, const char *root, pid_t pid,
                   bool searches_program);
/* One that spins as a rule, which the JVM does not. */
bool code_map_has_runtime(const struct code_map *map);
/* False if the address holds no code. */
bool code_map_find(const struct code_map *map, uint64_t address, enum code_kind *out);
void code_files_free(code_files *files);
