/* Turns a recording into rows for every table, a batch at a time, and follows it as it grows.
 * The rows depend on the file alone, and replace those with the same key: resending is safe. */
#pragma once

#include "cluster/clickhouse/rows.h"
#include "recording/reader.h"

enum row_source_status {
    ROW_SOURCE_AT_END,
    ROW_SOURCE_BATCH_FULL,
    ROW_SOURCE_FAILED, /* the file cannot be read; the rows so far are sound */
};

struct row_source;

/* `thresholds` must outlive it. NULL on failure. */
struct row_source *row_source_open(const char *path, struct row_position from,
                                   const json_t *thresholds, struct error *why);
/* With `is_final`, the file's end is the recording's, so its last second is over too. */
enum row_source_status row_source_read(struct row_source *source, struct batch *batch,
                                       const struct schema *schema, bool is_final,
                                       struct error *why);
/* Where to open it again, once all the batches so far are sent. */
struct row_position row_source_position(const struct row_source *source);
struct row_counts row_source_counts(const struct row_source *source);
/* Adds the recording's job, if it has one, to those whose totals must be written. */
void row_source_note_job(const struct row_source *source, string_list *jobs);
const struct reader *row_source_reader(const struct row_source *source);
/* False if no points were left out. Otherwise it says how many, and why. */
bool row_source_explain_left_out(const struct row_source *source, const struct schema *schema,
                                 struct error *why);
void row_source_close(struct row_source *source);
