/* Turns a recording into rows for every table, a batch at a time, and follows it as it grows.
 * The rows depend on the file alone, and replace those with the same key: resending is safe. */
#pragma once

#include "cluster/clickhouse/batch.h"
#include "recording/reader.h"

/* Up to where a recording has given its rows. */
struct feed_position {
    int64_t second; /* points before this one */
    int64_t stacks_offset;
};

#define FEED_START ((struct feed_position){INT64_MIN, 0})

struct feed_counts {
    uint64_t points;
    uint64_t expired;  /* left out of `samples`, since the database would drop them at once */
    uint64_t timeless; /* left out, since no DateTime holds their time */
};

enum feed_status {
    FEED_AT_END,
    FEED_BATCH_FULL,
    FEED_FAILED, /* the file cannot be read; the rows so far are sound */
};

struct feed;

/* `thresholds` must outlive it. NULL on failure. */
struct feed *feed_open(const char *path, struct feed_position from, const json_t *thresholds,
                       struct error *why);
/* With `is_final`, the file's end is the recording's, so its last second is over too. */
enum feed_status feed_read(struct feed *feed, struct batch *batch, const struct schema *schema,
                           bool is_final, struct error *why);
/* Where to open it again, once all the batches so far are sent. */
struct feed_position feed_position(const struct feed *feed);
struct feed_counts feed_counts(const struct feed *feed);
/* Adds the recording's job, if it has one, to those whose totals must be written. */
void feed_note_job(const struct feed *feed, string_list *jobs);
const struct reader *feed_reader(const struct feed *feed);
/* False if no points were left out. Otherwise it says how many, and why. */
bool feed_explain_left_out(const struct feed *feed, const struct schema *schema, struct error *why);
void feed_close(struct feed *feed);
