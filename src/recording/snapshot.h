/* A recording at one sample: its metadata, its series and their values.
 * The sampler fills one in and the reader replays one, so all that follows serves both. */
#pragma once

#include <math.h>
#include <string.h>

#include "base/alloc.h"
#include "base/error.h"
#include "base/intern.h"
#include "base/json.h"
#include "base/text.h"
#include "metric/catalogue.h"
#include "recording/reasons.h"

#define SNAPSHOT_MAX_SERIES 262144
#define SERIES_MAX_LABELS 16
/* The scale of a series whose integer holds the bits of a double, for values of unknown range. */
#define SERIES_REAL 0.0
#define SNAPSHOT_MAX_MARKS 10000
#define MARK_MAX_BYTES 200

/* Names and values in turn, as snapshot_define takes them. */
#define LABELS(...) ((const char *const[]){__VA_ARGS__, NULL})

struct series {
    char *name; /* NULL if its definition was lost to damage */
    char *unit;
    char **labels; /* names and values in turn, then NULL */
    enum metric_id metric;
    enum metric_kind kind;
    double scale;
    bool stacked;  /* other series count the same traffic, so sums leave this one out */
    bool present;  /* has a value in this sample */
    int64_t value; /* in steps of `scale`; an absent series keeps its last one */
    /* For a counter that is read at a pace of its own, the series that says when. */
    bool has_clock;
    size_t clock;
};

/* The start of a phase; without a name, only the end of one. A sample is taken at that very time.
 */
struct mark {
    int64_t time_us;
    char *name;
};

#define CELL_UNFINISHED INT64_MAX

/* One run of a notebook's cell. A sample is taken at its start, and one at its end. */
struct cell {
    int64_t index, start_us, end_us;
    json_t *about; /* the members of its records */
};

/* What series_index.h needs to find a series by its name and labels. */
struct series_index {
    struct intern keys;
    ARRAY(struct indexed_series) series; /* by key */
    uint32_t expected_key;
};

struct snapshot {
    json_t *meta;
    unsigned revision; /* rises when the metadata or a definition changes */
    unsigned meta_revision;
    ARRAY(struct series) series;
    struct series_index by_name;
    ARRAY(struct mark) marks; /* by time */
    ARRAY(struct cell) cells; /* by time; only a reader has them */
    uint64_t index;
    int64_t time_us;        /* monotonic, from the recording's start */
    int64_t start_epoch_us; /* the wall clock minus time_us, as last compared */
    /* Those two at the first key frame, which a file keeps as it grows. Only a reader has them. */
    int64_t first_time_us, first_start_epoch_us;
};

void snapshot_init(struct snapshot *snapshot);
void snapshot_free(struct snapshot *snapshot);

/* Adds a series and returns its id. `labels` may be NULL. */
size_t snapshot_define(struct snapshot *snapshot, enum metric_id metric, const char *const *labels);
/* Gives a name to the series with this id, which need not be the next one. */
struct series *snapshot_define_at(struct snapshot *snapshot, size_t id, const struct metric *metric,
                                  const char *const *labels);
/* Makes ids below `count` valid. */
void snapshot_extend(struct snapshot *snapshot, size_t count);
/* `steps` is in the catalogue's scale. */
void snapshot_set(struct snapshot *snapshot, size_t id, int64_t steps);
void snapshot_set_real(struct snapshot *snapshot, size_t id, double value);
void snapshot_clear_values(struct snapshot *snapshot);
/* Does nothing if there is a mark at that time, or no room. */
void snapshot_add_mark(struct snapshot *snapshot, int64_t time_us, const char *name);

/* The first id from `from` on with this metric and these labels; SIZE_MAX if there is none. */
size_t snapshot_find(const struct snapshot *snapshot, size_t from, enum metric_id metric,
                     const char *const *labels);

#define EACH_SERIES(id, snapshot, metric, labels)                                                  \
    for (size_t id = snapshot_find(snapshot, 0, metric, labels); id != SIZE_MAX;                   \
         id = snapshot_find(snapshot, id + 1, metric, labels))

/* The metadata, for changing. */
json_t *snapshot_edit_meta(struct snapshot *snapshot);
/* Keeps the first reason given for a metric. */
void snapshot_note_unavailable(struct snapshot *snapshot, enum metric_id metric,
                               struct reason reason);
/* The same for what is not a metric, such as a level or a user's collector. */
void snapshot_note_absent(struct snapshot *snapshot, const char *name, struct reason reason);
/* The same, with the failure's remedy if it has one. */
void snapshot_note_failure(struct snapshot *snapshot, const char *name, const struct error *why);
/* Replaces the reason why a level's figure is a lower bound; REASON_NONE says that it is exact. */
void snapshot_set_lower_bound(struct snapshot *snapshot, const char *level, const char *figure,
                              struct reason reason);

/* What a stored integer of this series stands for. */
static inline double series_decode_value(const struct series *series, int64_t stored)
{
    if (series->scale != SERIES_REAL)
        return (double)stored * series->scale;
    double real;
    memcpy(&real, &stored, sizeof real);
    return isfinite(real) ? real : NAN;
}

/* In the series' unit; NaN when absent. */
static inline double series_value(const struct series *series)
{
    return series->present && series->name ? series_decode_value(series, series->value) : NAN;
}

/* NULL if it has no such label. */
const char *series_label(const struct series *series, const char *name);
