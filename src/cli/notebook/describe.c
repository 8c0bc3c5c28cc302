/* What a recording holds: its cells, its columns, and the hardware as JUmPER describes it. */
#include "base/number.h"
#include "cli/notebook/notebook.h"
#include "query/levels.h"
#include "query/one_shot.h"
#include "query/view.h"

static json_t *list_cells(const struct snapshot *snapshot)
{
    json_t *cells = json_array();
    EACH (cell, snapshot->cells) {
        json_t *out = json_deep_copy(cell->about);
        json_object_set_new(out, "end_us",
                            cell->end_us == CELL_UNFINISHED ? json_null()
                                                            : json_integer(cell->end_us));
        json_array_append_new(cells, out);
    }
    return cells;
}

static json_t *list_own_columns(const struct snapshot *snapshot, const char *level)
{
    struct view view;
    json_t *names = json_array();
    view_init(&view, snapshot, level);
    EACH (formula, view.columns)
        if (formula->column.origin != COLUMN_BUILT_IN)
            json_array_append_new(names, json_printable(formula->column.name));
    view_free(&view);
    return names;
}

static double in_gib(double bytes)
{
    return round(100 * bytes / GIB) / 100;
}

static json_t *describe_hardware(const struct snapshot *snapshot)
{
    json_t *cores = json_array(), *limits = json_object();
    const char *job = level_of_job(snapshot);
    EACH_SERIES (id, snapshot, METRIC_JOB_CORE, LABELS("level", job)) {
        const char *number = series_label(&snapshot->series.items[id], "cpu");
        json_array_append_new(cores, json_integer(number ? strtol(number, NULL, 10) : 0));
    }
    for (const char *const *level = level_names; *level; level++)
        if (level_is_recorded(snapshot, *level))
            json_put_number(
                limits, *level,
                in_gib(json_number_at(level_meta(snapshot, *level), "memory_limit_bytes")));
    json_t *gpus = level_gpus(snapshot, job), *first = json_array_get(gpus, 0);
    json_t *out = json_pack("{s:I, s:o, s:o, s:I, s:s}", "num_cpus",
                            (json_int_t)json_array_size(cores), "cpu_handles", cores,
                            "memory_limits", limits, "num_gpus", (json_int_t)json_array_size(gpus),
                            "gpu_name", first ? json_string_at(first, "name") : "");
    json_put_number(out, "gpu_memory", fmax(in_gib(json_number_at(first, "memory_bytes")), 0));
    json_put_number(out, "num_system_cpus",
                    fmax(json_number_at(level_meta(snapshot, LEVEL_SYSTEM), "cpu_limit"), 0));
    json_decref(gpus);
    return out;
}

/* It waits for GPU drivers, as a sampler that has just started has not. */
json_t *notebook_hardware(const json_t *request)
{
    struct collector_settings settings;
    struct error why;
    struct one_shot shot;
    collectors_load(&settings, COLLECT_FOR_JOB, json_string_at(request, "config"), &why);
    EACH (setting, settings.of)
        setting->enabled &= text_list_has(text_of("cpu memory nvidia amd"), ' ', setting->name);
    one_shot_init(&shot, "", settings);
    shot.setup.job.mode = JOB_ATTACHED;
    shot.setup.job.root = (pid_t)json_integer_value(json_object_get(request, "pid"));
    shot.setup.job.options.user_level = shot.setup.job.options.has_cells = true;
    json_t *out = describe_hardware(one_shot_take(&shot));
    one_shot_free(&shot);
    collectors_free(&settings);
    return out;
}

json_t *notebook_describe(const json_t *request)
{
    struct reader *reader = cli_open_recording(notebook_get_string(request, "recording"), NULL);
    const struct snapshot *snapshot = reader_snapshot(reader);
    int64_t last_us = reader_last_time_us(reader);
    reader_skip_towards(reader, last_us);
    while (reader_next(reader))
        continue;
    json_t *own_columns = json_object();
    for (const char *const *level = level_names; *level; level++)
        if (level_is_recorded(snapshot, *level))
            json_object_set_new(own_columns, *level, list_own_columns(snapshot, *level));
    json_t *out =
        json_pack("{s:O, s:o, s:o, s:o, s:I, s:I, s:b}", "meta", snapshot->meta, "hardware",
                  describe_hardware(snapshot), "own_columns", own_columns, "cells",
                  list_cells(snapshot), "last_us", (json_int_t)last_us, "start_epoch_us",
                  (json_int_t)snapshot->start_epoch_us, "complete", reader_end(reader) != NULL);
    double ticks = (double)last_us / 1e6 / json_number_at(snapshot->meta, "interval_seconds");
    json_put_number(out, "missed_share",
                    json_number_at(reader_end(reader), "missed_ticks") / ticks);
    reader_close(reader);
    return out;
}
