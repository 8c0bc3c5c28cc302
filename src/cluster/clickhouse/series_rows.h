/* The stored rows of some series as sql_rows_in_arrays gives them, and the lines that a measure
 * makes of them. That is several times faster here than in SQL, and many measures can share the
 * rows. */
#pragma once

#include "base/intern.h"
#include "cluster/clickhouse/sql_series.h"
#include "query/points.h"
#include "query/store.h"

/* A series in one recording, or in the coarse rollups. */
struct stored_series {
    struct origin origin; /* only the host and the job */
    struct point_series series;
    enum row_origin kind;
    uint32_t host, recording; /* numbers; see cluster/overlaps.h */
    size_t count;
    const unsigned char *slots, *amounts, *seconds; /* they point into the reply */
};

/* Zero is a valid empty one. */
struct series_rows {
    struct intern strings;
    ARRAY(struct stored_series) series; /* host by host */
    size_t count;                       /* of rows in all */
};

/* A row outside the scope's range fails the input. */
void series_rows_read(struct series_rows *rows, struct wire_input *in, const struct scope *scope);
/* Several threads may call it at once. False if there are too many lines. */
bool series_rows_make_lines(const struct series_rows *rows, const struct measure *measure,
                            const struct scope *scope, struct store_lines *out, struct error *why);
void series_rows_free(struct series_rows *rows);

static inline uint32_t stored_series_slot_s(const struct stored_series *series, size_t row)
{
    const unsigned char *at = series->slots + 4 * row;
    return at[0] | at[1] << 8 | at[2] << 16 | (uint32_t)at[3] << 24;
}
