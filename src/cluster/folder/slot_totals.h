/* Some series of one file, added up in slots of time and kept in the cache.
 *
 * The samples are always replayed from the file's start, since a counter's growth rests on all that
 * came before. The replay stops at the time asked for, and goes on from there when more is. */
#pragma once

#include "cluster/folder/folder.h"
#include "cluster/overlaps.h"

struct slot_request {
    const struct folder_file *file;
    const size_t *ids; /* as for partial_reader_narrow */
    size_t id_count;
    int64_t slot_s;
    int64_t from_s, to_s; /* multiples of that */
    /* `row` has a tally for each id. A slot can come more than once, in parts. */
    void (*visit)(void *context, int64_t start_s, const struct tally *row);
    void *context;
};

void slot_totals_read(struct folder *folder, const struct slot_request *request);
