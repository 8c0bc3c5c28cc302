/* A parsed YAML file, with checked access. Each failure names the file and the line. */
#pragma once

#include <yaml.h>

#include "base/alloc.h"
#include "base/error.h"
#include "base/text.h"

#define YAML_FILE_MAX_BYTES (1024L * 1024)
#define YAML_FILE_MAX_DEPTH 32
#define YAML_FILE_MAX_ANCHORS 1000
#define YAML_FILE_MAX_ENTRIES 10000   /* in one mapping or list */
#define YAML_FILE_MAX_EXPANDED 200000 /* entries read, with aliases followed */

struct yaml_file {
    const char *name;
    bool is_on_disk, has_no_break_space;
    yaml_document_t document;
    size_t expanded;
    size_t anchor_count, anchors[YAML_FILE_MAX_ANCHORS]; /* where they stand, in characters */
    struct error *why;
};

struct yaml_entry {
    const char *key; /* NULL in a list */
    const yaml_node_t *key_node, *value;
};

/* Nodes and strings belong to the file. The caller frees `items`, also on failure. */
typedef ARRAY(struct yaml_entry) yaml_entries;

bool yaml_file_parse(struct yaml_file *file, const char *name, struct text content,
                     struct error *why);
bool yaml_file_read(struct yaml_file *file, const char *path, struct error *why);
void yaml_file_close(struct yaml_file *file);

bool yaml_file_fail(struct yaml_file *file, const yaml_node_t *node, const char *format, ...)
    PRINTF_LIKE(3);
bool yaml_is_null(const yaml_node_t *node);

/* `what` names the node in messages. Null counts as an empty mapping or list. `keys` lists those
 * allowed, and ends with NULL; without it, any is. Merge keys (<<) are followed. */
bool yaml_get_mapping(struct yaml_file *file, const yaml_node_t *node, const char *what,
                      const char *const *keys, yaml_entries *out);
/* The file's own mapping. A key that only holds anchors for use below it is left out. */
bool yaml_get_top(struct yaml_file *file, const char *const *keys, yaml_entries *out);
bool yaml_get_list(struct yaml_file *file, const yaml_node_t *node, const char *what,
                   yaml_entries *out);
bool yaml_get_string(struct yaml_file *file, const yaml_node_t *node, const char *what,
                     const char **out);
bool yaml_get_number(struct yaml_file *file, const yaml_node_t *node, const char *what,
                     double *out);
bool yaml_get_boolean(struct yaml_file *file, const yaml_node_t *node, const char *what, bool *out);
/* Sets `out` to its position in `choices`, which ends with NULL. */
bool yaml_get_choice(struct yaml_file *file, const yaml_node_t *node, const char *what,
                     const char *const *choices, int *out);
/* NULL if the key is absent. */
const yaml_node_t *yaml_find(const yaml_entries *mapping, const char *key);
