#include "render/export.h"

#include <math.h>

#include "query/totals.h"
#include "query/walk.h"
#include "render/prometheus.h"

void export_samples(struct table *table, struct reader *reader, const char *level)
{
    const struct snapshot *snapshot = reader_snapshot(reader);
    struct view view;
    view_init(&view, snapshot, level);
    size_t column_count = view.columns.count;
    table_add_column(table, "time");
    for (size_t i = 0; i < column_count; i++)
        table_add_column(table, view.columns.items[i].column.name);
    table_add_column(table, "timestamp");

    while (walk_next(reader, &view)) {
        view_advance(&view, snapshot);
        if (view.columns.count != column_count)
            break; /* the file has grown new series since it was opened */
        table_put_number(table, view.time_s);
        for (size_t i = 0; i < column_count; i++) {
            const struct formula *formula = &view.columns.items[i];
            /* JUmPER starts its rates at 0, in the row that spans no time. */
            bool origin =
                snapshot->index == 0 && formula->column.spans_interval && !formula->needs_all_terms;
            (formula->column.origin == COLUMN_BUILT_IN ? table_put_number : table_put_real)(
                table, origin ? 0 : formula->value);
        }
        table_put_number(table, view.epoch_s);
    }
    view_free(&view);
}

void export_commands(struct table *table, struct reader *reader, const char *level)
{
    const struct snapshot *snapshot = reader_snapshot(reader);
    struct totals totals = {0};
    while (reader_next(reader))
        totals_add(&totals, snapshot);
    table_add_column(table, "command");
    table_add_column(table, "cpu_seconds");
    table_add_column(table, "memory_peak_bytes");
    EACH_SERIES (id, snapshot, METRIC_COMMAND_CPU, LABELS("level", level)) {
        const char *name = series_label(&snapshot->series.items[id], "command");
        if (!name)
            continue;
        table_put_text(table, name);
        table_put_number(table, totals_of_series(&totals, id).last);
        table_put_number(table, totals_find(&totals, snapshot, METRIC_COMMAND_MEMORY_PEAK,
                                            LABELS("level", level, "command", name))
                                    .most);
    }
    totals_free(&totals);
}

void export_series(struct table *table, struct reader *reader)
{
    static const char *const headings[] = {"time", "metric", "labels", "value", "rate"};
    const struct snapshot *snapshot = reader_snapshot(reader);
    struct steps steps = {0};
    struct buffer labels = {0};
    for (size_t i = 0; i < COUNT_OF(headings); i++)
        table_add_column(table, headings[i]);
    while (reader_next(reader)) {
        steps_advance(&steps, snapshot);
        for (size_t id = 0; id < snapshot->series.count; id++) {
            const struct series *series = &snapshot->series.items[id];
            if (isnan(series_value(series)) || series->metric == METRIC_READING_TIME)
                continue;
            buffer_resize(&labels, 0);
            prometheus_write_labels(&labels, series->labels);
            table_put_number(table, (double)snapshot->time_us / 1e6);
            table_put_text(table, series->name);
            table_put_text(table, labels.bytes);
            table_put_real(table, series_value(series));
            table_put_real(table, steps.of.items[id].rate);
        }
    }
    buffer_free(&labels);
    steps_free(&steps);
}
