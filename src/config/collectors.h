/* collectors.yaml: which collectors run, in how much detail and how often, and users' own. */
#pragma once

#include <stdint.h>

#include "base/alloc.h"
#include "base/error.h"

#define COLLECTORS_MAX_CUSTOM 64
/* The one collector that runs all those written in Python. */
#define COLLECTORS_PYTHON "python-collectors"

enum collect_purpose {
    COLLECT_FOR_JOB,
    COLLECT_FOR_NODE,
};

struct collector_setting {
    char name[65];
    bool enabled, detail;
    int64_t interval_ns;          /* 0 for every sample */
    struct custom_source *custom; /* NULL for a built-in one */
};

struct collector_settings {
    ARRAY(struct collector_setting) of;
};

/* The built-in settings with the users' files merged over them. `chosen` is the folder from
 * --config, or NULL. On failure, `out` holds the built-in ones. */
bool collectors_load(struct collector_settings *out, enum collect_purpose purpose,
                     const char *chosen, struct error *why);
/* NULL for a collector that cannot be configured. */
struct collector_setting *collectors_find(const struct collector_settings *settings,
                                          const char *name);
bool collectors_run_commands(const struct collector_settings *settings);
void collectors_free(struct collector_settings *settings);
