#include "job/file.h"

#include <string.h>

#include "job/file_figures.h"
#include "job/profile_scan.h"
#include "recording/partial_reader.h"
#include "scheduler/metadata.h"

/* A job that has not ended counts as running for this long after a sample was due. */
#define SILENCE_S 300

void job_scan_add(struct job_scan *scan, const struct snapshot *snapshot)
{
    totals_add(&scan->totals, snapshot);
    signal_scan_add(&scan->signals, snapshot, &scan->totals.steps);
    for (enum level_id level = 0; level < SIGNAL_LEVELS; level++)
        if (signal_scan_latest(&scan->signals, level))
            phase_scan_add(&scan->phases[level], &scan->signals, level, snapshot,
                           &scan->totals.steps);
}

void job_scan_free(struct job_scan *scan)
{
    totals_free(&scan->totals);
    signal_scan_free(&scan->signals);
    for (enum level_id level = 0; level < SIGNAL_LEVELS; level++)
        phase_scan_free(&scan->phases[level]);
}

static const char *first_filled(const char *first, const char *second)
{
    return first && *first ? first : second && *second ? second : NULL;
}

void job_identity_read(struct job_identity *out, const json_t *meta, struct pool *pool)
{
    const json_t *job = json_object_get(meta, "job");
    scheduled_job_from_metadata(&out->scheduled, meta);
    out->command = pool_string(pool, json_string_at(meta, "command"));
    out->mode = pool_string(pool, json_string_at(meta, "mode"));
    out->host = pool_string(pool, json_string_at(meta, "host"));
    out->node = pool_string(pool, first_filled(out->scheduled.node, out->host));
    out->user =
        pool_string(pool, first_filled(json_string_at(job, "user"), json_string_at(meta, "user")));
    out->name = pool_string(pool, first_filled(json_string_at(job, "name"),
                                               first_filled(out->scheduled.name, out->command)));
}

/* A recording that has its end record grows no more. */
bool job_file_is_copy(const struct job_file *one, const struct job_file *other)
{
    return one->origin.source == other->origin.source &&
           (!one->usage.outcome.is_complete || !other->usage.outcome.is_complete ||
            job_file_figures(one)->samples == job_file_figures(other)->samples);
}

double job_file_running_until(const struct job_file *file)
{
    const struct figures *figures = job_file_figures(file);
    return file->usage.outcome.has_ended
               ? NAN
               : figures_end_time(figures) + fmax(figures->interval_seconds, 0) + SILENCE_S;
}

static void read_outcome(struct job_file *file, const struct snapshot *snapshot, const json_t *end)
{
    struct outcome *outcome = &file->usage.outcome;
    const json_t *finished = json_object_get(end, "finished");
    /* An agent also closes a job's file to start the next, and when it is stopped itself. */
    bool has_ended = file->is_agents && *file->origin.job
                         ? json_is_true(json_object_get(end, "job_ended"))
                         : end != NULL;
    bool reaches_end = has_ended && !json_is_true(json_object_get(end, "stops_early")) &&
                       !(json_number_at(end, "samples") > (double)snapshot->index + 1);
    *outcome = (struct outcome){.exit_code = json_number_at(end, "exit_code"),
                                .signal = json_number_at(end, "signal"),
                                .has_ended = has_ended,
                                .is_complete = end != NULL};
    outcome->finished =
        reaches_end && (finished ? json_is_true(finished) : outcome->exit_code == 0);
    outcome->running_until_s = job_file_running_until(file);
    for (enum level_id level = 0; level < LEVEL_ID_NODE; level++)
        file->usage.levels[level].stops_early = !reaches_end;
}

static void read_phases(struct job_file *file, const struct job_scan *scan)
{
    enum level_id level = file_figures_judged_level(file->usage.levels, file->level);
    file->usage.phases = phase_scan_list(
        &scan->phases[level], &file->usage.levels[level],
        file_figures_end_with_untimed_peak(&file->usage.levels[level], &file->usage.outcome),
        file->origin.host, &file->pool);
}

struct job_file *job_file_new(void)
{
    struct job_file *file = alloc_zeroed(1, sizeof *file);
    for (enum level_id level = 0; level < LEVEL_IDS; level++)
        file->usage.levels[level] = figures_unknown(level);
    file->usage.total = file->usage.judged = figures_unknown(LEVEL_ID_PROCESS);
    return file;
}

struct job_file *job_file_make(const struct job_scan *scan, const struct snapshot *snapshot,
                               const json_t *end, const char *path)
{
    struct job_file *file = job_file_new();
    struct pool *pool = &file->pool;
    const json_t *meta = snapshot->meta, *job = json_object_get(meta, "job");
    file->path = pool_string(pool, path);
    origin_of(&file->origin, snapshot);
    job_identity_read(&file->identity, meta, pool);
    file->identity.id = file->origin.whole_job;
    file->is_agents = json_object_get(meta, "agent");
    file->has_given_id = json_string_at(job, "id") || json_string_at(job, "tree");
    file->is_within_run = json_is_true(json_object_get(job, "within_run"));
    file->instance = json_integer_value(json_object_get(job, "instance"));
    file->has_profile = json_object_get(meta, "profile");
    file->level = level_id_of_job(snapshot);

    for (enum level_id level = 0; level < LEVEL_IDS; level++)
        file_figures_read(&file->usage.levels[level], snapshot, &scan->totals, pool);
    file->first_time = job_file_figures(file)->start_time + (double)snapshot->first_time_us / 1e6;
    file->usage.gpus = gpu_usage_read(snapshot, &scan->totals, file->origin.host, pool);
    file->usage.unavailable = reasons_list(meta, REASONS_UNAVAILABLE);
    EACH (entry, file->usage.unavailable)
        entry->name = pool_string(pool, entry->name);
    pool_keep(pool, file->usage.unavailable.items);
    read_outcome(file, snapshot, end);
    read_phases(file, scan);
    for (enum level_id level = 0; level < SIGNAL_LEVELS; level++)
        file->signals[level] = signal_scan_rows(&scan->signals, level, &file->signal_pool);
    return file;
}

struct job_file *job_file_of_reader(const struct job_scan *scan, const struct reader *reader,
                                    const char *path)
{
    struct job_file *file = job_file_make(scan, reader_snapshot(reader), reader_end(reader), path);
    const json_t *meta = reader_snapshot(reader)->meta;
    file->missing = reader_losses(reader);
    if (file->has_profile &&
        !json_is_true(json_object_get(json_object_get(meta, "profile"), "node_wide"))) {
        struct profile_culprits culprits =
            profile_scan(reader_fd(reader), json_is_true(json_object_get(meta, "notebook")),
                         job_file_figures(file)->wall_seconds, &file->pool);
        file->gil_culprit = culprits.gil;
        file->memory_holders = culprits.memory;
    }
    return file;
}

struct job_file *job_file_read(const char *path, struct error *why)
{
    struct reader *reader = reader_open(path, why);
    if (!reader)
        return NULL;
    partial_reader_leave_out(reader, METRIC_JOB_CORE); /* only charts make use of it */
    struct job_scan scan = {0};
    while (reader_next(reader))
        job_scan_add(&scan, reader_snapshot(reader));
    struct job_file *file = job_file_of_reader(&scan, reader, path);
    job_scan_free(&scan);
    reader_close(reader);
    return file;
}

struct signals job_file_signals(const struct job_file *file, enum level_id level, struct pool *pool)
{
    return file->packed.length
               ? packed_signals_unpack(&file->packed, level, file->signals[level], pool)
               : file->signals[level];
}

void job_file_pack_if_task(struct job_file *file)
{
    if (!file || file->packed.length || !*file->identity.scheduled.array_id)
        return;
    file->packed = packed_signals_make(file->signals);
    if (!file->packed.length)
        return;
    for (enum level_id level = 0; level < SIGNAL_LEVELS; level++)
        file->signals[level].items = NULL;
    pool_free(&file->signal_pool);
}

size_t job_file_bytes(const struct job_file *file)
{
    size_t gpus = file->usage.gpus.count;
    size_t list_bytes = 0;
    for (enum level_id level = 0; level < LEVEL_IDS; level++)
        list_bytes += file->usage.levels[level].commands.count * sizeof(struct command_usage) +
                      file->usage.levels[level].ranks.count * sizeof(struct rank_usage);
    return 2 * sizeof *file + list_bytes + gpus * sizeof(struct gpu_usage) +
           file->usage.phases.count * sizeof(struct phase) +
           (file->signals[0].count + file->signals[1].count) *
               (sizeof(struct signal_row) + gpus * sizeof(struct gpu_signals));
}

void job_file_free(struct job_file *file)
{
    if (!file)
        return;
    origin_free(&file->origin);
    string_list_free(&file->missing);
    packed_signals_free(&file->packed);
    pool_free(&file->signal_pool);
    pool_free(&file->pool);
    free(file);
}

void job_files_free(job_file_list *files)
{
    EACH (file, *files)
        job_file_free((struct job_file *)*file);
    free(files->items);
    *files = (job_file_list){0};
}
