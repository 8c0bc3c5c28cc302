#include "recording/cells.h"

#include <inttypes.h>

#include "base/array.h"

static bool get_count(const json_t *record, const char *key, int64_t *out)
{
    const json_t *member = json_object_get(record, key);
    *out = json_integer_value(member);
    return json_is_integer(member) && *out >= 0 && *out < CELL_UNFINISHED / 2;
}

static void end_cell(struct snapshot *snapshot, struct cell *cell, int64_t time_us, json_t *record)
{
    cell->end_us = time_us;
    json_object_update_missing(cell->about, record);
    snapshot_add_mark(snapshot, time_us, "");
}

bool cells_add_record(struct snapshot *snapshot, json_t *record)
{
    struct cell *last =
        snapshot->cells.count ? &snapshot->cells.items[snapshot->cells.count - 1] : NULL;
    bool is_running = last && last->end_us == CELL_UNFINISHED;
    int64_t index, time_us;
    if (!get_count(record, "index", &index))
        return false;
    if (get_count(record, "end_us", &time_us)) {
        if (is_running && last->index == index && time_us >= last->start_us)
            end_cell(snapshot, last, time_us, record);
        return true;
    }
    if (!get_count(record, "start_us", &time_us) ||
        (last && time_us < (is_running ? last->start_us : last->end_us)))
        return false;
    if (is_running) { /* its end was lost */
        last->end_us = time_us;
        json_object_set_new(last->about, "inexact", json_true());
    }
    *ARRAY_ADD(snapshot->cells) =
        (struct cell){index, time_us, CELL_UNFINISHED, json_incref(record)};
    char name[32];
    snprintf(name, sizeof name, "Cell %" PRId64, index);
    snapshot_add_mark(snapshot, time_us, name);
    return true;
}

size_t cells_from(const struct snapshot *snapshot, int64_t time_us)
{
    size_t first = ARRAY_FIRST_WHERE(cell, snapshot->cells, cell->end_us >= time_us);
    return first < snapshot->cells.count ? first : SIZE_MAX;
}

const struct cell *cells_at(const struct snapshot *snapshot, int64_t time_us)
{
    size_t place = cells_from(snapshot, time_us);
    return place != SIZE_MAX && snapshot->cells.items[place].start_us < time_us
               ? &snapshot->cells.items[place]
               : NULL;
}
