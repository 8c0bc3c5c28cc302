#include "cli/recorder.h"

#include <malloc.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/number.h"
#include "cli/recorder_memory.h"
#include "cli/recorder_profile.h"
#include "config/directories.h"
#include "insight/summary.h"
#include "query/levels.h"

/* All nodes' samples pass through this node, and are read at the job's end. */
#define INTERVAL_MS_PER_NODE 10

json_t *recorder_describe_for_nodes(const struct recorder *recorder)
{
    const struct engine *engine = &recorder->engine;
    const struct job_target *job = &engine->setup.job;
    const struct job_options *options = &job->options;
    int64_t interval_ms = max64(engine->setup.env.interval_ns / NS_PER_MS,
                                job->context.scheduled.request.nodes * INTERVAL_MS_PER_NODE);
    int64_t elapsed_ns = clock_now_ns() - sampler_tick(engine->sampler)->origin_ns;
    char *path = file_absolute_path(engine->path);
    json_t *request = json_pack(
        "{s:o*, s:f, s:f, s:I, s:b, s:b, s:b, s:b, s:b, s:b, s:i, s:i, s:o*, s:o*}", "path",
        json_string(path), "time", (double)clock_read_ns(CLOCK_REALTIME) / 1e9, "elapsed_seconds",
        (double)elapsed_ns / 1e9, "interval_ms", (json_int_t)interval_ms, "from_job_start",
        options->from_job_start, "user_level", options->user_level, "without_io",
        options->without_io, "counters", recorder->counters, "profiles",
        options->profiles && !engine->profile.is_node_wide, "keeps_rate",
        engine->profile.keeps_rate, "profile_hz", engine->profile.frequency_hz,
        "profile_stack_bytes", engine->profile.stack_bytes, "config", json_string(recorder->config),
        "scratch_directory", json_string(options->scratch_directory));
    free(path);
    return request;
}

static bool has_just_seen_launcher(struct recorder *recorder, const struct snapshot *snapshot)
{
    const json_t *tree = level_meta(snapshot, level_names[LEVEL_ID_PROCESS]);
    if (recorder->has_seen_launcher ||
        reasons_get(tree, REASONS_LOWER_BOUNDS, "cpu_seconds").code != REASON_OUTSIDE_TREE)
        return false;
    recorder->has_seen_launcher = true;
    return true;
}

static void start_other_nodes_if_due(struct recorder *recorder)
{
    struct engine *engine = &recorder->engine;
    struct other_nodes *nodes = &recorder->other_nodes;
    const struct job_target *job = &engine->setup.job;
    if (!nodes->relay || nodes->has_started || !engine->writer ||
        sampler_tick(engine->sampler)->last)
        return;
    if (job->whole_job || (has_just_seen_launcher(recorder, sampler_snapshot(engine->sampler)) &&
                           other_nodes_claim(&job->context))) {
        sampler_describe(engine->sampler, "whole_job", json_true());
        other_nodes_start(nodes, engine->path, recorder_describe_for_nodes(recorder));
    }
}

static struct job_file *file_so_far(struct recorder *recorder, const struct snapshot *snapshot)
{
    const char *path = recorder->path_on_first_node;
    return job_file_make(&recorder->scan, snapshot, NULL, path ? path : recorder->engine.path);
}

static void note_in_history(struct recorder *recorder, struct snapshot *snapshot)
{
    struct history_writer *history = &recorder->history;
    uint64_t samples = snapshot->index + 1;
    if (samples == 1) {
        /* As a reader sets them, so that both give the recording the same origin. */
        snapshot->first_time_us = snapshot->time_us;
        snapshot->first_start_epoch_us = snapshot->start_epoch_us;
        history_writer_open(history);
        history_writer_note_start(history, file_so_far(recorder, snapshot));
    } else if (!sampler_tick(recorder->engine.sampler)->last &&
               history_writer_is_due(history, samples)) {
        history_writer_note_progress(history, file_so_far(recorder, snapshot), samples);
    }
}

void recorder_add_sample(void *context)
{
    struct recorder *recorder = context;
    struct snapshot *snapshot = sampler_snapshot(recorder->engine.sampler);
    start_other_nodes_if_due(recorder);
    other_nodes_follow(&recorder->other_nodes, snapshot);
    job_scan_add(&recorder->scan, snapshot);
    if (recorder->keeps_history)
        note_in_history(recorder, snapshot);
}

void recorder_init(struct recorder *recorder)
{
    *recorder = (struct recorder){.keeps_history = true};
    engine_init(&recorder->engine, (struct engine_client){.warn = cli_warn,
                                                          .on_sample = recorder_add_sample,
                                                          .context = recorder});
}

/* A job may have queued for days, so a mistake in the file does not stop it. */
static void choose_collectors(struct recorder *recorder)
{
    struct collector_settings *settings = &recorder->engine.setup.env.settings;
    struct error why;
    if (!collectors_load(settings, COLLECT_FOR_JOB, recorder->config, &why))
        cli_warn("%s; the built-in collectors.yaml is used alone", why.text);
    /* Not the node's cores as well: their counters would crowd out the job's. */
    collectors_find(settings, "job_counters")->enabled |= recorder->counters;
    collectors_find(settings, "memory_controllers")->enabled |= recorder->counters;
}

bool recorder_open(struct recorder *recorder, enum writer_mode mode, struct error *why)
{
    mallopt(M_ARENA_MAX, 1); /* a heap for each worker costs start-up time and memory */
    config_read_ahead("collectors.yaml", recorder->config);
    config_read_ahead("findings.yaml", recorder->config);
    choose_collectors(recorder);
    recorder->thresholds = cli_load_thresholds_for_job(recorder->config);
    bool has_file = engine_create_file(&recorder->engine, recorder->output, mode, why);
    engine_start(&recorder->engine, recorder->engine.writer);
    return has_file;
}

/* Notes the job in the history, and prints its summary. It takes over this node's file. */
static void conclude(struct recorder *recorder, struct job_file *own, bool is_whole,
                     bool prints_summary)
{
    job_file_list files = {0};
    struct error why;
    *ARRAY_ADD(files) = own;
    EACH (path, recorder->other_nodes.files) {
        const struct job_file *file = job_file_read(*path, &why);
        if (file)
            *ARRAY_ADD(files) = file;
        else
            cli_warn("%s", why.text);
    }
    own->path = recorder->engine.path;
    recorder_read_memory_holders(own);
    history_writer_note_end(&recorder->history, files, recorder->thresholds);
    if (prints_summary) {
        own->path = is_whole ? own->path : NULL;
        struct summary *summary = summary_make(files, recorder->thresholds);
        summary->own_code = recorder->own_code;
        recorder_read_profile(summary);
        cli_print_summary(stderr, summary, SUMMARY_BRIEF);
        summary_free(summary);
    } else {
        job_files_free(&files);
    }
    free(files.items);
}

/* Takes over the file. The first node notes the job's end from the recordings, unless they are
 * gone. If the job is being killed, the earlier notes must stay. */
static void conclude_other_node(struct recorder *recorder, struct job_file *own)
{
    own->path = recorder->path_on_first_node;
    job_file_list files = {(const struct job_file *[]){own}, 1, 1};
    if (!file_exists("%s", own->path))
        history_writer_note_end(&recorder->history, files, NULL);
    else if (!job_file_figures(own)->stops_early)
        history_writer_note_end(&recorder->history, (job_file_list){0}, NULL);
    job_file_free(own);
}

bool recorder_close(struct recorder *recorder, json_t *end, bool prints_summary)
{
    struct engine *engine = &recorder->engine;
    if (recorder->other_nodes.has_started)
        writer_flush(engine->writer); /* the job may be killed while they finish */
    other_nodes_finish(&recorder->other_nodes, sampler_snapshot(engine->sampler), end);
    job_questions_finish(&engine->questions, &engine->setup.job, engine->sampler);
    struct job_file *file =
        prints_summary || recorder->keeps_history
            ? job_file_make(&recorder->scan, sampler_snapshot(engine->sampler), end, NULL)
            : NULL;
    bool is_whole = engine_close(engine, end);
    if (file && recorder->path_on_first_node)
        conclude_other_node(recorder, file);
    else if (file)
        conclude(recorder, file, is_whole, prints_summary);
    history_writer_close(&recorder->history);
    other_nodes_free(&recorder->other_nodes);
    json_decref(end);
    job_scan_free(&recorder->scan);
    json_decref(recorder->thresholds);
    collectors_free(&engine->setup.env.settings);
    free(engine->path);
    return is_whole;
}
