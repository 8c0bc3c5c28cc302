#include "cli/recorder.h"

#include <errno.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/humanize.h"
#include "config/directories.h"
#include "insight/summary.h"

/* So that a SIGKILL loses under a second, without a write for each 10 ms sample. */
#define LONGEST_UNFLUSHED_NS (250 * NS_PER_MS)
#define CLOSE_WAIT_NS (2 * NS_PER_SECOND)
#define CATCH_UP_WAIT_NS (2 * NS_PER_SECOND)
#define MAX_NAME_ATTEMPTS 100000

void recorder_init(struct recorder *recorder)
{
    *recorder =
        (struct recorder){.env = {.root = "", .interval_ns = NS_PER_SECOND, .monitor = getpid()}};
    recorder->profile.frequency_hz = PROFILE_DEFAULT_FREQUENCY_HZ;
    slurm_job_from_environment(&recorder->env.slurm);
}

static void append_variable(struct buffer *out, const char *name, const char *otherwise)
{
    const char *value = getenv(name);
    buffer_printf(out, "%s", value && *value && !strchr(value, '/') ? value : otherwise);
}

/* As in srun's own file names. Any other % is itself. */
static char *expand_name(const char *pattern)
{
    struct buffer name = {0};
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);
    for (struct text rest = text_of(pattern); rest.length;) {
        if (text_skip_prefix(&rest, "%j"))
            append_variable(&name, "SLURM_JOB_ID", "0");
        else if (text_skip_prefix(&rest, "%t"))
            append_variable(&name, "SLURM_PROCID", "0");
        else if (text_skip_prefix(&rest, "%N"))
            append_variable(&name, "SLURMD_NODENAME", host);
        else if (text_skip_prefix(&rest, "%%"))
            buffer_append_byte(&name, '%');
        else {
            buffer_append(&name, rest.start++, 1);
            rest.length--;
        }
    }
    return name.bytes;
}

void recorder_take_option(struct recorder *recorder, int option)
{
    if (option == 'i')
        recorder->env.interval_ns = cli_parse_interval_ns(optarg);
    if (option == 'o' && (!*optarg || strcmp(optarg, "-") == 0))
        cli_usage_error("-o needs the name of a file");
    if (option == 'o')
        recorder->output = expand_name(optarg);
    if (option == 'C')
        recorder->config = optarg;
    if (option == 'H')
        recorder->counters = true;
    if (option == 'q')
        recorder->quiet = true;
    recorder->env.profiles |= profiling_take_option(&recorder->profile, option);
    for (char *level; option == 'L' && (level = strsep(&optarg, ","));)
        recorder->env.user_level |= strcmp(cli_parse_level(level), "user") == 0;
}

static void open_under_new_name(struct recorder *recorder, struct error *why)
{
    struct phrase now = humanize_time((double)time(NULL), "%Y%m%d-%H%M%S");
    bool is_one_of_several = recorder->env.whole_job && recorder->env.slurm.in_step;
    char *stem = expand_name(is_one_of_several ? "%j-%N" : now.text);
    for (int attempt = 1; attempt <= MAX_NAME_ATTEMPTS; attempt++) {
        free(recorder->path);
        recorder->path = attempt == 1 ? alloc_format("jobvitals-%s.jvr", stem)
                                      : alloc_format("jobvitals-%s-%d.jvr", stem, attempt);
        recorder->writer = writer_open(recorder->path, WRITER_NEW, why);
        if (recorder->writer || errno != EEXIST)
            break;
    }
    free(stem);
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
    config_limit_waiting();
    choose_collectors(recorder);
    recorder->thresholds = cli_load_thresholds_for_job(recorder->config);
    if (recorder->output) {
        recorder->path = alloc_string(recorder->output);
        recorder->writer = writer_open(recorder->path, mode, why);
    } else {
        open_under_new_name(recorder, why);
    }
    recorder->sampler = sampler_open(&recorder->env);
    recorder->marks_fd = marks_listen(&recorder->env);
    if (recorder->env.profiles && recorder->writer)
        recorder->profiler = profiling_start(&recorder->env, &recorder->profile, recorder->sampler,
                                             recorder->writer);
    return recorder->writer != NULL;
}

int recorder_wait(struct recorder *recorder, const int *fds, size_t count)
{
    int all[SAMPLER_MAX_WATCHED], ready;
    memcpy(all, fds, count * sizeof *fds);
    all[count] = recorder->marks_fd;
    if (recorder->profiler)
        all[count + 1] = profiler_fd(recorder->profiler);
    size_t watched = count + (recorder->profiler ? 2 : 1);
    while ((ready = sampler_wait(recorder->sampler, all, watched)) >= (int)count) {
        if (ready > (int)count) {
            profiler_serve(recorder->profiler);
            continue;
        }
        if (!marks_receive(recorder->marks_fd, &recorder->mark))
            continue;
        recorder->has_mark = sampler_snapshot(recorder->sampler)->marks.count < SNAPSHOT_MAX_MARKS;
        if (recorder->has_mark)
            return SAMPLER_TICK;
        marks_answer(recorder->marks_fd, &recorder->mark, false);
    }
    return ready;
}

void recorder_sample(struct recorder *recorder, bool last)
{
    sampler_take(recorder->sampler, last);
    if (recorder->profiler)
        profiling_follow_sample(recorder->profiler, recorder->sampler, recorder->has_mark, last);
    if (recorder->has_mark) {
        sampler_mark(recorder->sampler, recorder->mark.name);
        marks_answer(recorder->marks_fd, &recorder->mark, true);
        recorder->has_mark = false;
    }
    const struct snapshot *snapshot = sampler_snapshot(recorder->sampler);
    analysis_add(&recorder->analysis, snapshot);
    if (!recorder->writer)
        return;
    writer_add(recorder->writer, snapshot);
    int64_t now_ns = clock_now_ns();
    if (last || now_ns + recorder->env.interval_ns - recorder->flushed_ns < LONGEST_UNFLUSHED_NS)
        return;
    struct error why;
    if (!recorder->warned && writer_is_failing(recorder->writer, &why)) {
        cli_warn("%s; the job carries on, and samples are kept in case that passes", why.text);
        recorder->warned = true;
    }
    writer_flush(recorder->writer);
    recorder->flushed_ns = now_ns;
}

void recorder_catch_up(struct recorder *recorder)
{
    if (!recorder->profiler)
        return;
    int fd = profiler_fd(recorder->profiler);
    int64_t deadline_ns = clock_now_ns() + CATCH_UP_WAIT_NS;
    profiler_cut_now(recorder->profiler);
    while (profiler_is_behind(recorder->profiler) && clock_now_ns() < deadline_ns) {
        if (sampler_wait(recorder->sampler, &fd, 1) == SAMPLER_TICK)
            recorder_sample(recorder, false);
        else
            profiler_serve(recorder->profiler);
    }
}

bool recorder_follow(struct recorder *recorder, const struct watch *watch)
{
    int endings[] = {watch->exit_fd, watch->stop_fd}, ready;
    while ((ready = recorder_wait(recorder, endings, COUNT_OF(endings))) == SAMPLER_TICK &&
           !watch_missed_end(watch))
        recorder_sample(recorder, false);
    return ready != 1;
}

int64_t recorder_close_deadline_ns(void)
{
    return clock_now_ns() + CLOSE_WAIT_NS;
}

json_t *recorder_close(struct recorder *recorder, json_t *end)
{
    const struct snapshot *snapshot = sampler_snapshot(recorder->sampler);
    file_close(&recorder->marks_fd);
    json_t *summary =
        summary_build(snapshot, &recorder->analysis, end, json_array(), recorder->thresholds);
    struct error why;
    if (recorder->writer) {
        if (writer_close(recorder->writer, snapshot, end, recorder_close_deadline_ns(), &why))
            json_object_set_new(summary, "file", json_printable(recorder->path));
        else
            cli_warn("%s; the recording is incomplete", why.text);
    }
    json_decref(end);
    if (recorder->profiler)
        profiler_close(recorder->profiler);
    sampler_close(recorder->sampler);
    analysis_free(&recorder->analysis);
    json_decref(recorder->thresholds);
    free(recorder->env.strangers.items);
    collectors_free(&recorder->env.settings);
    free(recorder->path);
    return summary;
}
