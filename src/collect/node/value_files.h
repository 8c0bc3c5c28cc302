/* A collector of many sysfs files with one number each. It keeps them open, and now and then looks
 * for devices that have come or gone. */
#pragma once

#include "collect/collector.h"

/* The collector's state. */
struct value_files {
    ARRAY(struct value_file) of;
    struct snapshot *out;
    int64_t looked_ns;
};

/* Adds the files that there are now. */
typedef void value_files_finder(struct value_files *files, const char *root);

/* False if no file has a number. */
bool value_files_sample(struct value_files *files, value_files_finder *find, struct tick *tick);
void value_files_close(void *state);

/* The file starts with a number in the catalogue's scale. One that is missing is passed over, and
 * so is a second file for the same series. */
void value_files_add(struct value_files *files, enum metric_id metric, const char *const *labels,
                     const char *directory, const char *name);
/* A value that holds until the next look for devices. */
void value_files_add_fixed(struct value_files *files, enum metric_id metric,
                           const char *const *labels, int64_t steps);
