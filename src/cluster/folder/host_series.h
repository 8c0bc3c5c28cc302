/* The series that a measure takes from one host's files, step by step. */
#pragma once

#include "cluster/folder/slot_totals.h"

struct host_series {
    size_t position;     /* of its selection; see measure_selection */
    string_list keys;    /* of its line */
    struct tally *steps; /* with overlapping recordings counted once */
};

typedef ARRAY(struct host_series) host_series_list;

/* The caller frees `out` and what its series hold, also after a failure. */
bool host_series_read(struct folder *folder, const struct measure *measure,
                      const struct scope *scope, file_selection files, host_series_list *out,
                      struct error *why);
