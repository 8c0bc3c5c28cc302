/* A collector that a user defines in collectors.yaml. docs/own-collectors.md describes its keys. */
#pragma once

#include "base/json.h"
#include "config/yaml_access.h"

#define CUSTOM_MAX_NAME_BYTES 64
#define CUSTOM_MAX_COLUMNS 256

enum custom_handler {
    HANDLER_SCALAR,
    HANDLER_PER_DEVICE,
    HANDLER_CUMULATIVE_RATE,
    HANDLER_AUTOMATIC,
};

/* How a metric's values become columns. */
struct custom_rule {
    char *metric; /* NULL for the collector's own rule */
    enum custom_handler handler;
    string_list columns;
    char *prefix, *unit; /* may be NULL */
    double scale;
};

struct custom_source {
    char *file;          /* a shell pattern; NULL for a command */
    string_list command; /* its words, then NULL */
    bool is_long_running;
    double timeout_s;
    json_t *python; /* only for COLLECTORS_PYTHON: the entries that its command runs, by name */
    ARRAY(struct custom_rule) rules; /* the collector's own, or one for each chosen metric */
};

// clang-format off
#define CUSTOM_RULE_KEYS "handler", "column", "columns", "prefix", "unit", "scale"
#define CUSTOM_SOURCE_KEYS "file", "command", "long_running", "timeout", "metrics", CUSTOM_RULE_KEYS
// clang-format on

/* The caller frees it, also after a mistake. */
struct custom_source *custom_source_read(const struct yaml_values *fields);
/* That of COLLECTORS_PYTHON, with no entries yet. */
struct custom_source *custom_source_for_python(void);
void custom_source_free(struct custom_source *source);
