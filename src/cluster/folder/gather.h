/* The series that a measure takes from one host's files, step by step. */
#pragma once

#include "cluster/folder/track.h"

struct gathered {
    size_t position;     /* of its selection; see measure_selection */
    string_list keys;    /* of its line */
    struct tally *steps; /* with overlapping recordings counted once */
};

typedef ARRAY(struct gathered) gathered_list;

/* The caller frees `out`, also after a failure. */
bool gather_host(struct folder *folder, const struct measure *measure, const struct scope *scope,
                 const struct folder_file *files, size_t count, gathered_list *out,
                 struct error *why);
void gathered_list_free(gathered_list *list);
