/* The latest values that a user's file or command gave, and the columns that they go to. */
#pragma once

#include "collect/collector.h"
#include "config/custom_source.h"

#define CUSTOM_MAX_VALUES 1000

/* Zero is valid, but for `name` and `source`. */
struct readings {
    const char *name;
    const struct custom_source *source;
    struct reading *values;         /* by metric and device */
    struct reading_metric *metrics; /* by name */
    size_t numbers;                 /* bare ones, since the count was last reset */
    size_t line;                    /* likewise */
    bool has_too_many_values;
    struct error mistake; /* the first line that was not understood; "" if none */
};

/* Before each file or run, from whose start bare numbers and lines are counted. */
void readings_restart(struct readings *readings, bool keep_numbering);
/* As text_split, but a line may also end in CR, as progress messages do. */
bool readings_next_line(struct text *lines, struct text *line);
/* Whether they start with a number, and not with a name. */
bool readings_are_bare(struct text lines);
/* Takes Prometheus text, or bare numbers. A line that is neither is left out. */
void readings_add_lines(struct readings *readings, struct text lines, int64_t now_ns);
/* Records the values that came at `since_ns` or later. False if there are none. */
bool readings_record(struct readings *readings, int64_t since_ns, struct snapshot *out);
/* A metric that collectors.yaml names and that never came, or NULL. */
const char *readings_find_missing(const struct readings *readings);
void readings_free(struct readings *readings);
