/* The sampler of a notebook's kernel, which it tells of each cell's start and end. */
#include <errno.h>
#include <math.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "cli/notebook/notebook.h"
#include "cli/recorder.h"
#include "config/custom_source.h"
#include "sampler/lookout.h"

#define LINK STDIN_FILENO
#define START_PAUSE_NS (50 * NS_PER_US)
#define END_PAUSE_NS NS_PER_MS
#define MAX_MESSAGE_BYTES (256 * 1024L)

enum watched {
    WATCHED_LINK,
    WATCHED_LOOKOUT,
    WATCHED_EXIT,
    WATCHED_STOP,
    WATCHED_COUNT
};

struct kernel {
    struct recorder recorder;
    struct lookout lookout;
    struct buffer inbox;
    json_t *told; /* the users' collectors whose failure it has been told of */
    bool asked_to_stop;
};

/* NULL once the kernel has closed its end. */
static json_t *receive(struct kernel *kernel)
{
    char *room = buffer_reserve(&kernel->inbox, MAX_MESSAGE_BYTES);
    ssize_t length = recv(LINK, room, MAX_MESSAGE_BYTES, 0);
    json_t *message = length > 0 ? json_loadb(room, (size_t)length, 0, NULL) : NULL;
    double children_cpu_s = json_number_at(message, "children_cpu_seconds");
    if (children_cpu_s > 0)
        kernel->recorder.env.root_children_cpu_ns = llround(children_cpu_s * 1e9);
    return message || length <= 0 ? message : json_object();
}

/* Takes over `reply`. */
static void answer(const json_t *message, json_t *reply)
{
    json_object_set(reply, "serial", json_object_get(message, "serial"));
    char *text = json_dumps(reply, JSON_COMPACT);
    send(LINK, text, strlen(text), MSG_DONTWAIT | MSG_NOSIGNAL);
    free(text);
    json_decref(reply);
}

static void tell_of_failure(struct kernel *kernel, const char *collector)
{
    const json_t *meta = sampler_snapshot(kernel->recorder.sampler)->meta;
    const char *reason = json_string_at(json_object_get(meta, "unavailable"), collector);
    if (reason && !json_object_get(kernel->told, collector)) {
        cli_warn("collector %s: %s", collector, reason);
        json_object_set_new(kernel->told, collector, json_true());
    }
}

static void tell_of_failures(struct kernel *kernel)
{
    EACH (setting, kernel->recorder.env.settings.of) {
        if (!setting->custom || !setting->enabled)
            continue;
        const char *name;
        const json_t *entry;
        tell_of_failure(kernel, setting->name);
        json_object_foreach (setting->custom->python, name, entry)
            tell_of_failure(kernel, name);
    }
}

/* The kernel waits only while its own processes are read. */
static void pass_edge(struct kernel *kernel, const json_t *message, enum cell_edge edge)
{
    struct recorder *recorder = &kernel->recorder;
    lookout_glance_at_edge(&kernel->lookout, recorder->sampler, edge);
    int64_t time_us = kernel->lookout.latest.time_us;
    bool is_late = (double)clock_now_ns() / 1e9 > json_number_at(message, "waits_until");
    answer(message, json_pack("{s:I}", "time_us", (json_int_t)time_us));
    if (recorder->profiler)
        profiler_cut(recorder->profiler, time_us);

    /* The kernel has most likely been woken onto this core, and should not wait for the rest. */
    struct timespec pause = clock_timespec(edge == EDGE_END ? END_PAUSE_NS : START_PAUSE_NS);
    ppoll(&(struct pollfd){.fd = LINK, .events = POLLIN}, 1, &pause, NULL);

    json_t *record = json_deep_copy(json_object_get(message, "cell"));
    json_object_set_new(record, edge == EDGE_START ? "start_us" : "end_us", json_integer(time_us));
    if (edge == EDGE_END && kernel->lookout.latest.peak_may_be_low)
        json_object_set_new(record, "peak_may_be_low", json_true());
    if (is_late)
        json_object_set_new(record, "inexact", json_true());
    writer_add_json(recorder->writer, RECORD_CELL, record);
    json_decref(record);
    recorder_sample(recorder, false);
    writer_flush(recorder->writer); /* the cell may be about to get us all killed */
}

/* False if it is time to stop. */
static bool serve(struct kernel *kernel)
{
    json_t *message = receive(kernel);
    if (!message)
        return false;
    tell_of_failures(kernel);
    struct text ask = text_of(json_string_at(message, "ask") ? json_string_at(message, "ask") : "");
    kernel->asked_to_stop = text_equals(ask, "stop");
    if (text_equals(ask, "start") || text_equals(ask, "end")) {
        pass_edge(kernel, message, text_equals(ask, "start") ? EDGE_START : EDGE_END);
    } else if (text_equals(ask, "flush")) {
        recorder_catch_up(&kernel->recorder);
        writer_flush(kernel->recorder.writer);
        answer(message,
               json_pack("{s:I}", "bytes", (json_int_t)writer_size(kernel->recorder.writer)));
    }
    json_decref(message);
    return !kernel->asked_to_stop;
}

static void follow(struct kernel *kernel, const struct watch *watch)
{
    int fds[] = {[WATCHED_LINK] = LINK,
                 [WATCHED_LOOKOUT] = kernel->lookout.timer_fd,
                 [WATCHED_EXIT] = watch->exit_fd,
                 [WATCHED_STOP] = watch->stop_fd};
    for (bool goes_on = true; goes_on;) {
        int ready = recorder_wait(&kernel->recorder, fds, WATCHED_COUNT);
        bool is_due = false;
        if (ready == WATCHED_LOOKOUT)
            is_due = lookout_look(&kernel->lookout, kernel->recorder.sampler);
        else if (ready == WATCHED_LINK)
            goes_on = serve(kernel);
        else
            goes_on = is_due = ready == SAMPLER_TICK && !watch_missed_end(watch);
        if (is_due)
            recorder_sample(&kernel->recorder, false);
    }
}

static void take_settings(struct recorder *recorder, const json_t *request)
{
    struct collect_env *env = &recorder->env;
    env->mode = JOB_ATTACHED;
    env->job_root = (pid_t)json_integer_value(json_object_get(request, "pid"));
    env->interval_ns = cli_parse_interval_ns(notebook_get_string(request, "interval"));
    env->user_level = env->has_cells = true;
    env->resets_root_mark = !json_is_true(json_object_get(request, "keep_maxrss"));
    env->profiles = json_is_true(json_object_get(request, "profile"));
    if (json_string_at(request, "profile_stack"))
        recorder->profile.stack_bytes =
            profiling_parse_stack_bytes(json_string_at(request, "profile_stack"));
    recorder->output = notebook_get_string(request, "path");
    recorder->config = json_string_at(request, "config");
    recorder->counters = json_is_true(json_object_get(request, "counters"));
}

static json_t *describe_start(const struct recorder *recorder)
{
    const struct collector_setting *python =
        collectors_find(&recorder->env.settings, COLLECTORS_PYTHON);
    return json_pack(
        "{s:i, s:O, s:b}", "pid", getpid(), "start_monotonic_us",
        json_object_get(sampler_snapshot(recorder->sampler)->meta, "start_monotonic_us"),
        "has_python_collectors", python && python->enabled);
}

int notebook_record(void)
{
    struct kernel kernel = {.told = json_object()};
    struct recorder *recorder = &kernel.recorder;
    struct watch watch;
    struct error why;
    recorder_init(recorder);
    json_t *request = receive(&kernel);
    take_settings(recorder, request);
    if (!watch_open(&watch, recorder->env.job_root, &why) ||
        !recorder_open(recorder, WRITER_REPLACE, &why))
        cli_fail(&why);
    lookout_open(&kernel.lookout, watch.pid);
    sampler_describe(recorder->sampler, "command", json_printable(watch.stat.name));
    sampler_describe(recorder->sampler, "notebook", json_true());
    recorder_sample(recorder, false);
    answer(request, describe_start(recorder));

    follow(&kernel, &watch);
    recorder_sample(recorder, true);
    tell_of_failures(&kernel);
    lookout_close(&kernel.lookout);
    watch_close(&watch);
    json_t *end = json_pack("{s:b, s:I}", "finished", kernel.asked_to_stop, "missed_ticks",
                            (json_int_t)sampler_missed_ticks(recorder->sampler));
    json_decref(recorder_close(recorder, end));
    buffer_free(&kernel.inbox);
    json_decref(kernel.told);
    json_decref(request);
    return EXIT_SUCCESS;
}
