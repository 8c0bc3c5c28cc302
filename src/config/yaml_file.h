/* A parsed YAML file. config/yaml_access.h reads its values. */
#pragma once

#include <yaml.h>

#include "base/error.h"
#include "base/pool.h"
#include "base/text.h"

#define YAML_FILE_MAX_BYTES (1024L * 1024)
#define YAML_FILE_MAX_DEPTH 32
#define YAML_FILE_MAX_ANCHORS 1000
#define YAML_NO_BREAK_HINT "; a no-break space follows a colon in this file"

struct yaml_file {
    const char *name;
    bool is_on_disk, has_no_break_space, has_failed;
    yaml_document_t document;
    struct pool lists; /* that were handed out */
    size_t expanded;
    size_t anchor_count, anchors[YAML_FILE_MAX_ANCHORS]; /* where they stand, in characters */
    struct error *why;
};

bool yaml_file_parse(struct yaml_file *file, const char *name, struct text content,
                     struct error *why);
/* Twice as fast, for a text of ours that has no anchors. */
bool yaml_file_parse_built_in(struct yaml_file *file, const char *content, struct error *why);
bool yaml_file_read(struct yaml_file *file, const char *path, struct error *why);
/* False if a value had a mistake, which the file's `why` then holds. */
bool yaml_file_close(struct yaml_file *file);
