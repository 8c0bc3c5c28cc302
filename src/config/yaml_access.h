/* Checked access to the values of a YAML file. A file keeps its first mistake, with the line, and
 * from then on each getter gives its fallback or nothing. So a reader goes straight through, and
 * only yaml_file_close says whether all was well. All that is returned belongs to the file. */
#pragma once

#include "config/yaml_file.h"

#define YAML_MAX_ENTRIES 10000   /* in one mapping or list */
#define YAML_MAX_EXPANDED 200000 /* entries read, with aliases followed */

/* A list of words that ends with NULL. */
#define YAML_WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

struct yaml_value {
    struct yaml_file *file;
    const char *name;         /* its key, or what messages call an item of a list */
    const yaml_node_t *node;  /* NULL if it is absent */
    const yaml_node_t *place; /* whose line messages give; NULL for the first */
};

/* The members of a mapping, or the items of a list. */
struct yaml_values {
    struct yaml_value *items;
    size_t count, capacity;
    struct yaml_value whole;
};

void yaml_fail(struct yaml_value value, const char *format, ...) PRINTF_LIKE(2);
bool yaml_is(struct yaml_value value, yaml_node_type_t type);
/* An absent value is null too. */
bool yaml_is_null(struct yaml_value value);
bool yaml_is_boolean(struct yaml_value value);
/* Unchecked: "" for what is no scalar. */
const char *yaml_text(struct yaml_value value);

/* Null counts as an empty mapping or list. `keys` lists those allowed; without it, any is. Merge
 * keys (<<) are followed. */
struct yaml_values yaml_mapping(struct yaml_value value, const char *const *keys);
/* The same, but a value that is no mapping has no members, and is no mistake. */
struct yaml_values yaml_members(struct yaml_value value, const char *const *keys);
/* The file's own mapping. It may have further keys that only hold anchors for use below. */
struct yaml_values yaml_top(struct yaml_file *file, const char *const *keys);
struct yaml_values yaml_list(struct yaml_value value, const char *item_name);
/* The same, but a value that is no list stands for a list of itself. */
struct yaml_values yaml_one_or_list(struct yaml_value value, const char *item_name);
struct yaml_value yaml_field(const struct yaml_values *mapping, const char *key);
bool yaml_has(const struct yaml_values *mapping, const char *key);

/* These give `fallback` for a value that is absent. */
const char *yaml_string(struct yaml_value value, const char *fallback);
double yaml_number(struct yaml_value value, double fallback);
bool yaml_boolean(struct yaml_value value, bool fallback);
/* Its position in `choices`. */
int yaml_choice(struct yaml_value value, const char *const *choices, int fallback);
/* Fails unless the value's key is among `choices`. `what` is what a key stands for. */
void yaml_check_key(struct yaml_value value, const char *what, const char *const *choices);
