/* The recordings of jobs that a folder holds, each with its job's names. */
#pragma once

#include "job/file.h"
#include "lookup/folder_index.h"

/* It owns its strings. */
struct found_file {
    char *path;
    char *id, *label, *array_id;
    char *user;                        /* "" if it is unknown */
    const struct scheduler *scheduler; /* may be NULL */
    uint64_t version;                  /* the same for a copy of it */
    uint64_t key;                      /* in the folder's index */
    int64_t last_s;
};

typedef ARRAY(struct found_file) found_file_list;

/* By id. It passes over what it cannot read. `index` may be NULL. */
bool found_files_list(const char *folder, struct folder_index *index, found_file_list *out,
                      struct error *why);
void found_files_free(found_file_list *files);
