#include "render/stats_log_writer.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/humanize.h"
#include "query/levels.h"
#include "scheduler/metadata.h"

#define DECIMALS 4

/* One row, and the header that goes with it. */
struct row {
    struct buffer names, cells;
};

/* Blanks separate fields, and gnuplot and spreadsheets give other marks a meaning. */
static void put(struct row *row, const char *name, const char *value)
{
    const char *separator = row->names.length ? "\t" : "";
    buffer_printf(&row->names, "%s%s", separator, name);
    buffer_printf(&row->cells, "%s%s", separator, value && *value ? "" : "unknown");
    for (const char *at = value ? value : ""; *at; at++)
        buffer_append_byte(&row->cells,
                           isalnum((unsigned char)*at) || (at != value && strchr(".:+-", *at))
                               ? (unsigned char)*at
                               : '_');
}

static void put_measures(struct row *row, const struct stats_log_writer *writer,
                         enum stats_log_kind kind, const char *suffix)
{
    for (const struct stats_column *column = stats_log_layouts[kind].columns; column->name;
         column++) {
        char name[COLUMN_NAME_SIZE];
        snprintf(name, sizeof name, "%s%s", column->source, suffix);
        const struct formula *found =
            view_find(column->of_node ? &writer->node : &writer->job, name);
        put(row, column->name,
            humanize_number(found ? found->value * column->factor : NAN, DECIMALS).text);
        if (column->limit_name)
            put(row, column->limit_name,
                humanize_number(found ? found->column.limit : NAN, DECIMALS).text);
    }
}

/* The time comes last, so that a line cut short cannot pass for one with a smaller number. */
static void write_row(struct stats_log_writer *writer, enum stats_log_kind kind,
                      const struct snapshot *snapshot, const json_t *gpu, size_t position)
{
    struct scheduled_job job;
    scheduled_job_from_metadata(&job, snapshot->meta);
    struct row row = {0};
    put(&row, "elapsed_s", humanize_number(writer->job.time_s, 3).text);
    if (gpu)
        put(&row, "gpu", humanize_number(json_number_at(gpu, "index"), 0).text);
    put_measures(&row, writer, kind, gpu ? humanize_number((double)position, 0).text : "");
    if (gpu) {
        put(&row, "uuid", json_string_at(gpu, "uuid"));
        put(&row, "device", json_string_at(gpu, "name"));
    }
    put(&row, "interval_s",
        humanize_number(json_number_at(snapshot->meta, "interval_seconds"), 3).text);
    put(&row, "job", *job.array_task ? job.array_task : job.id);
    put(&row, "time", humanize_time(writer->job.epoch_s, "%Y-%m-%dT%H:%M:%S%z").text);
    buffer_printf(&row.names, "\n");
    buffer_printf(&row.cells, "\n");

    if (!writer->has_header[kind])
        writer->has_header[kind] = async_file_append(writer->files[kind], buffer_text(&row.names));
    async_file_append(writer->files[kind], buffer_text(&row.cells));
    buffer_free(&row.names);
    buffer_free(&row.cells);
}

void stats_log_writer_open(struct stats_log_writer *writer, char *const paths[STATS_LOG_KINDS],
                           const struct snapshot *snapshot)
{
    *writer = (struct stats_log_writer){0};
    for (int kind = 0; kind < STATS_LOG_KINDS; kind++)
        writer->files[kind] = paths[kind] ? async_file_open(paths[kind]) : NULL;
    view_init(&writer->job, snapshot, level_of_job(snapshot));
    view_init(&writer->node, snapshot, LEVEL_SYSTEM);
}

void stats_log_writer_add(struct stats_log_writer *writer, const struct snapshot *snapshot)
{
    view_advance(&writer->job, snapshot);
    view_advance(&writer->node, snapshot);
    json_t *gpus = level_gpus(snapshot, writer->job.level);
    for (int kind = 0; kind < STATS_LOG_KINDS; kind++) {
        size_t rows = kind == STATS_LOG_GPU ? json_array_size(gpus) : 1;
        if (!writer->files[kind] || rows == 0)
            continue;
        for (size_t i = 0; i < rows; i++)
            write_row(writer, kind, snapshot,
                      kind == STATS_LOG_GPU ? json_array_get(gpus, i) : NULL, i);
        async_file_flush(writer->files[kind]);
    }
    json_decref(gpus);
}

bool stats_log_writer_close(struct stats_log_writer *writer, int64_t deadline_ns, struct error *why)
{
    bool whole = true;
    for (int kind = 0; kind < STATS_LOG_KINDS; kind++)
        if (writer->files[kind])
            whole &= async_file_close(writer->files[kind], deadline_ns, NULL, why);
    view_free(&writer->job);
    view_free(&writer->node);
    return whole;
}
