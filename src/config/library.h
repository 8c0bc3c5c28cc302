/* The dashboards' panels: config/library/, with users' panels.yaml merged over it. */
#pragma once

#include "base/error.h"
#include "base/json.h"
#include "config/measure.h"

enum library_panel_type {
    LIBRARY_LINES,
    LIBRARY_SCORE, /* one number for the whole range, from 0 to 100 */
    LIBRARY_FLAME, /* it has no measures */
};

struct library_panel {
    char *key, *title, *description;
    char *group, *section; /* as in "System" and "Memory" */
    char *unit;            /* of the values, after `scale`: "%", "bytes", "bytes/s", "W", ... */
    enum library_panel_type type;
    bool is_of_job; /* it needs a job's own series */
    bool stacks_lines;
    double y_min, y_max; /* NaN to follow the data */
    ARRAY(struct measure) measures;
};

struct library {
    ARRAY(struct library_panel) panels;
    string_list host_keys, job_keys; /* what those dashboards show until they are edited */
};

/* `config` is a further folder, or NULL. */
bool library_load(struct library *library, const char *config, struct error *why);
/* NULL if there is none. */
const struct library_panel *library_find(const struct library *library, const char *key);
void library_free(struct library *library);
