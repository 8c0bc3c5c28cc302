/* The dashboards' panels: config/library/, with users' panels.yaml merged over it. */
#pragma once

#include "base/error.h"
#include "base/json.h"
#include "config/measure.h"

#define LIBRARY_MAX_PANELS 2000
#define LIBRARY_MAX_KEY 64
#define LIBRARY_MAX_TEXT 128 /* bytes of a title, a name or a label's value */
#define LIBRARY_MAX_DESCRIPTION 2000
#define LIBRARY_MAX_ITEMS 16 /* a panel's series, their metrics, and the labels of a `where` */
#define LIBRARY_MAX_VALUES 64
#define LIBRARY_MAX_BY 4

enum library_panel_type {
    LIBRARY_LINES,
    LIBRARY_SCORE, /* one number for the whole range, from 0 to 100 */
    LIBRARY_FLAME, /* it has no measures */
};

struct library_panel {
    char *key, *title, *description;
    char *group, *section; /* as in "System" and "Memory"; a section may be "" */
    char *unit;            /* of the values, after `scale`: "%", "bytes", "bytes/s", "W", ... */
    enum library_panel_type type;
    bool is_of_job; /* it needs a job's own series */
    bool stacks_lines;
    double y_min, y_max; /* NaN to follow the data */
    ARRAY(struct measure) measures;
};

struct library {
    ARRAY(struct library_panel) panels; /* those of a group, and of a section, together */
    string_list host_keys, job_keys;    /* what those dashboards show until they are edited */
};

/* `config` is a further folder, or NULL. A failure leaves the library empty. */
bool library_load(struct library *library, const char *config, struct error *why);
/* NULL if there is none. */
const struct library_panel *library_find(const struct library *library, const char *key);
void library_free(struct library *library);
