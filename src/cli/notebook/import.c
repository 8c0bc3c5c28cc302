/* Turns JUmPER's tables into a recording, so that the same code reports and plots them. */
#include <math.h>

#include "base/clock.h"
#include "cli/notebook/notebook.h"
#include "recording/writer.h"

#define WRITE_WAIT_NS (600 * NS_PER_SECOND)

static void define_columns(struct snapshot *snapshot, const json_t *columns)
{
    size_t index;
    const json_t *column;
    json_array_foreach (columns, index, column)
        snapshot_define(snapshot, METRIC_NAMED_COLUMN,
                        LABELS("collector", "imported", "level",
                               notebook_get_string(column, "level"), "column",
                               notebook_get_string(column, "name")));
}

/* Each row is doubles: the microseconds since the start, then the columns. */
static void add_rows(struct writer *writer, struct snapshot *snapshot, FILE *rows)
{
    size_t count = snapshot->series.count;
    double *row = alloc_zeroed(count + 1, sizeof *row);
    for (uint64_t index = 0; fread(row, sizeof *row, count + 1, rows) == count + 1; index++) {
        snapshot->index = index;
        snapshot->time_us = llround(row[0]);
        snapshot_clear_values(snapshot);
        for (size_t id = 0; id < count; id++)
            if (isfinite(row[id + 1]))
                snapshot_set_real(snapshot, id, row[id + 1]);
        writer_add(writer, snapshot);
        writer_wait_for_room(writer);
    }
    free(row);
}

json_t *notebook_import(const json_t *request)
{
    struct error why;
    const char *path = notebook_get_string(request, "rows");
    FILE *rows = fopen(path, "rbe");
    if (!rows)
        cli_fail_with("cannot read %s: %m", path);
    struct writer *writer = writer_open(notebook_get_string(request, "path"), WRITER_REPLACE, &why);
    if (!writer)
        cli_fail(&why);
    struct snapshot snapshot;
    snapshot_init(&snapshot);
    json_object_update(snapshot_edit_meta(&snapshot), json_object_get(request, "meta"));
    json_object_set_new(snapshot.meta, "mode", json_string("imported"));
    snapshot.start_epoch_us = json_integer_value(json_object_get(request, "start_epoch_us"));
    define_columns(&snapshot, json_object_get(request, "columns"));
    size_t index;
    const json_t *record;
    json_array_foreach (json_object_get(request, "cells"), index, record) {
        writer_add_json(writer, RECORD_CELL, record);
        writer_wait_for_room(writer);
    }
    add_rows(writer, &snapshot, rows);
    fclose(rows);
    json_t *end = json_object();
    if (!writer_close(writer, &snapshot, end, clock_now_ns() + WRITE_WAIT_NS, &why))
        cli_fail(&why);
    snapshot_free(&snapshot);
    return end;
}
