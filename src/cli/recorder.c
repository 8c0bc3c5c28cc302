#include "cli/recorder.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "insight/summary.h"
#include "render/humanize.h"

/* So that a SIGKILL loses under a second, without a write for each 10 ms sample. */
#define LONGEST_UNFLUSHED_NS (250 * NS_PER_MS)
#define CLOSE_WAIT_NS (2 * NS_PER_SECOND)
#define MAX_NAME_ATTEMPTS 100000

void recorder_init(struct recorder *recorder)
{
    *recorder =
        (struct recorder){.env = {.root = "", .interval_ns = NS_PER_SECOND, .monitor = getpid()}};
    slurm_job_from_environment(&recorder->env.slurm);
}

void recorder_take_option(struct recorder *recorder, int option)
{
    if (option == 'i')
        recorder->env.interval_ns = cli_parse_interval_ns(optarg);
    if (option == 'o' && (!*optarg || strcmp(optarg, "-") == 0))
        cli_usage_error("-o needs the name of a file");
    if (option == 'o')
        recorder->output = optarg;
    if (option == 'C')
        recorder->config = optarg;
    if (option == 'H')
        recorder->counters = true;
    if (option == 'q')
        recorder->quiet = true;
    for (char *level; option == 'L' && (level = strsep(&optarg, ","));)
        recorder->env.user_level |= strcmp(cli_parse_level(level), "user") == 0;
}

static void open_under_new_name(struct recorder *recorder, struct error *why)
{
    struct phrase now = humanize_time((double)time(NULL), "%Y%m%d-%H%M%S");
    for (int attempt = 1; attempt <= MAX_NAME_ATTEMPTS; attempt++) {
        free(recorder->path);
        recorder->path = attempt == 1 ? alloc_format("jobvitals-%s.jvr", now.text)
                                      : alloc_format("jobvitals-%s-%d.jvr", now.text, attempt);
        recorder->writer = writer_open(recorder->path, WRITER_NEW, why);
        if (recorder->writer || errno != EEXIST)
            return;
    }
}

/* A job may have queued for days, so a mistake in the file does not stop it. */
static void choose_collectors(struct recorder *recorder)
{
    struct collector_settings *settings = &recorder->env.settings;
    struct error why;
    if (!collectors_load(settings, COLLECT_FOR_JOB, recorder->config, &why))
        cli_warn("%s; the built-in collectors.yaml is used alone", why.text);
    /* Not the node's cores as well: their counters would crowd out the job's. */
    collectors_find(settings, "job_counters")->enabled |= recorder->counters;
    collectors_find(settings, "memory_controllers")->enabled |= recorder->counters;
}

bool recorder_open(struct recorder *recorder, enum writer_mode mode, struct error *why)
{
    choose_collectors(recorder);
    if (recorder->output) {
        recorder->path = alloc_string(recorder->output);
        recorder->writer = writer_open(recorder->path, mode, why);
    } else {
        open_under_new_name(recorder, why);
    }
    recorder->sampler = sampler_open(&recorder->env);
    return recorder->writer != NULL;
}

void recorder_sample(struct recorder *recorder, bool last)
{
    sampler_take(recorder->sampler, last);
    const struct snapshot *snapshot = sampler_snapshot(recorder->sampler);
    totals_add(&recorder->totals, snapshot);
    if (!recorder->writer)
        return;
    writer_add(recorder->writer, snapshot);
    int64_t now_ns = clock_now_ns();
    if (last || now_ns + recorder->env.interval_ns - recorder->flushed_ns < LONGEST_UNFLUSHED_NS)
        return;
    struct error why;
    if (!recorder->warned && writer_is_failing(recorder->writer, &why)) {
        cli_warn("%s; the job carries on, and samples are kept until there is room", why.text);
        recorder->warned = true;
    }
    writer_flush(recorder->writer);
    recorder->flushed_ns = now_ns;
}

int64_t recorder_close_deadline_ns(void)
{
    return clock_now_ns() + CLOSE_WAIT_NS;
}

json_t *recorder_close(struct recorder *recorder, json_t *end)
{
    const struct snapshot *snapshot = sampler_snapshot(recorder->sampler);
    json_t *summary = summary_build(snapshot, &recorder->totals, end, json_array());
    struct error why;
    if (recorder->writer) {
        if (writer_close(recorder->writer, snapshot, end, recorder_close_deadline_ns(), &why))
            json_object_set_new(summary, "file", json_printable(recorder->path));
        else
            cli_warn("%s; the recording is incomplete", why.text);
    }
    json_decref(end);
    sampler_close(recorder->sampler);
    totals_free(&recorder->totals);
    free(recorder->env.strangers.items);
    collectors_free(&recorder->env.settings);
    free(recorder->path);
    return summary;
}
