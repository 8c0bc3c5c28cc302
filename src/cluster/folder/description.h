/* A file's metadata and series, kept in the cache. */
#pragma once

#include "cluster/folder/folder.h"

struct description {
    struct reader *reader; /* from partial_reader_describe */
    struct points *names;  /* only for points_series */
    off_t size;            /* of the file, when it was read */
};

/* Its value is a description, or NULL if the file cannot be read. Give it back to the cache. */
struct cached *description_take(struct folder *folder, const struct folder_file *file);
/* A new object with the file's latest metadata, or NULL. */
json_t *description_copy_meta(struct folder *folder, const struct folder_file *file);
