/* The sampler of a notebook's kernel, which it tells of each cell's start and end. */
#include <errno.h>
#include <math.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "cli/notebook/meter.h"
#include "cli/notebook/nodes.h"
#include "cli/notebook/notebook.h"
#include "cli/recorder_options.h"
#include "config/custom_source.h"
#include "kernel/proc_parse.h"
#include "sampler/cell_poller.h"

#define LINK STDIN_FILENO
#define START_PAUSE_NS (50 * NS_PER_US)
#define END_PAUSE_NS NS_PER_MS
#define MAX_MESSAGE_BYTES (256 * 1024L)

struct kernel {
    struct recorder recorder;
    struct cell_poller poller;
    struct meter meter;
    struct buffer inbox;
    json_t *node_paths; /* NULL until the first sample */
    json_t *told;       /* the users' collectors whose failure it has been told of */
    bool asked_to_stop;
    int64_t history_bytes_at_start; /* of the running cell */
};

/* NULL once the kernel has closed its end. */
static json_t *receive(struct kernel *kernel)
{
    char *room = buffer_reserve(&kernel->inbox, MAX_MESSAGE_BYTES);
    ssize_t length = recv(LINK, room, MAX_MESSAGE_BYTES, 0);
    json_t *message = length > 0 ? json_loadb(room, (size_t)length, 0, NULL) : NULL;
    double children_cpu_s = json_number_at(message, "children_cpu_seconds");
    if (children_cpu_s > 0)
        kernel->recorder.engine.setup.job.root_children_cpu_ns = llround(children_cpu_s * 1e9);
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

static void warn_of_failure(struct kernel *kernel, const char *collector)
{
    const json_t *meta = sampler_snapshot(kernel->recorder.engine.sampler)->meta;
    struct reason reason = reasons_get(meta, REASONS_UNAVAILABLE, collector);
    if (reason.code && !json_object_get(kernel->told, collector)) {
        cli_warn("collector %s: %s", collector, reason_text(reason));
        json_object_set_new(kernel->told, collector, json_true());
    }
}

static void warn_of_failures(struct kernel *kernel)
{
    EACH (setting, kernel->recorder.engine.setup.env.settings.of) {
        if (!setting->custom || !setting->enabled)
            continue;
        const char *name;
        const json_t *entry;
        warn_of_failure(kernel, setting->name);
        json_object_foreach (setting->custom->python, name, entry)
            warn_of_failure(kernel, name);
    }
}

/* What IPython's thread for the history has written so far. */
static int64_t read_history_bytes(const struct kernel *kernel, const json_t *message)
{
    struct buffer content = {0};
    struct proc_io io = {0};
    int thread = (int)json_integer_value(json_object_get(message, "history_thread"));
    if (thread &&
        file_read(&content, "/proc/%d/task/%d/io", kernel->recorder.engine.setup.job.root, thread))
        proc_io_parse(buffer_text(&content), &io);
    buffer_free(&content);
    return io.write_bytes;
}

/* The kernel waits only while its own processes are read. */
static void pass_edge(struct kernel *kernel, const json_t *message, enum cell_edge edge)
{
    struct engine *engine = &kernel->recorder.engine;
    if (edge == EDGE_START)
        kernel->history_bytes_at_start = read_history_bytes(kernel, message);
    cell_poller_pass_edge(&kernel->poller, engine->sampler, edge);
    int64_t history_bytes =
        edge == EDGE_END ? read_history_bytes(kernel, message) - kernel->history_bytes_at_start : 0;
    int64_t time_us = kernel->poller.latest.time_us;
    bool is_late = (double)clock_now_ns() / 1e9 > json_number_at(message, "waits_until");
    answer(message, json_pack("{s:I}", "time_us", (json_int_t)time_us));
    notebook_nodes_pass_edge(&kernel->recorder, json_object_get(message, "cell"), edge);
    meter_end_cell(&kernel->meter);
    if (engine->profiler)
        profiler_flush(engine->profiler, time_us);

    /* The kernel has most likely been woken onto this core, and should not wait for the rest. */
    struct timespec pause = clock_timespec(edge == EDGE_END ? END_PAUSE_NS : START_PAUSE_NS);
    ppoll(&(struct pollfd){.fd = LINK, .events = POLLIN}, 1, &pause, NULL);

    json_t *record = json_deep_copy(json_object_get(message, "cell"));
    json_object_set_new(record, edge == EDGE_START ? "start_us" : "end_us", json_integer(time_us));
    if (edge == EDGE_END && kernel->poller.latest.peak_may_be_low)
        json_object_set_new(record, "peak_may_be_low", json_true());
    if (history_bytes > 0)
        json_object_set_new(record, "history_written_bytes", json_integer(history_bytes));
    if (is_late)
        json_object_set_new(record, "inexact", json_true());
    writer_add_json(engine->writer, RECORD_CELL, record);
    json_decref(record);
    engine_sample(engine, false);
    writer_flush(engine->writer); /* the cell may be about to get us all killed */
    if (edge == EDGE_START)
        meter_start_cell(&kernel->meter, json_object_get(message, "cell"));
}

/* False if it is time to stop. */
static bool serve(struct kernel *kernel)
{
    json_t *message = receive(kernel);
    if (!message)
        return false;
    warn_of_failures(kernel);
    struct text ask = text_of(json_string_at(message, "ask") ? json_string_at(message, "ask") : "");
    kernel->asked_to_stop = text_equals(ask, "stop");
    if (text_equals(ask, "start") || text_equals(ask, "end")) {
        pass_edge(kernel, message, text_equals(ask, "start") ? EDGE_START : EDGE_END);
    } else if (text_equals(ask, "meter")) {
        meter_set_presenter(&kernel->meter, json_object_get(message, "presenter"));
        answer(message, json_object());
    } else if (text_equals(ask, "nodes")) {
        struct snapshot *snapshot = sampler_snapshot(kernel->recorder.engine.sampler);
        other_nodes_follow(&kernel->recorder.other_nodes, snapshot);
        struct reason trouble = reasons_get(snapshot->meta, REASONS_UNAVAILABLE, "nodes");
        answer(message, json_pack("{s:o}", "trouble",
                                  json_printable(trouble.code ? reason_text(trouble) : "")));
    } else if (text_equals(ask, "flush")) {
        engine_catch_up(&kernel->recorder.engine);
        writer_flush(kernel->recorder.engine.writer);
        answer(message, json_pack("{s:I}", "bytes",
                                  (json_int_t)writer_size(kernel->recorder.engine.writer)));
    }
    json_decref(message);
    return !kernel->asked_to_stop;
}

static void follow(struct kernel *kernel)
{
    struct engine *engine = &kernel->recorder.engine;
    int fds[] = {LINK, kernel->poller.timer_fd};
    for (int ready; (ready = engine_run(engine, fds, COUNT_OF(fds))) >= 0;) {
        if (fds[ready] == LINK && !serve(kernel))
            return;
        if (fds[ready] != LINK && cell_poller_poll(&kernel->poller, engine->sampler))
            engine_sample(engine, false);
        if (fds[ready] != LINK)
            meter_add_measurement(&kernel->meter, &kernel->poller.latest);
    }
}

static void add_sample(void *context)
{
    struct kernel *kernel = context;
    if (!kernel->node_paths)
        kernel->node_paths = notebook_nodes_start(&kernel->recorder);
    recorder_add_sample(&kernel->recorder);
    meter_add_sample(&kernel->meter);
}

static void take_settings(struct recorder *recorder, const json_t *request)
{
    struct sampler_setup *setup = &recorder->engine.setup;
    notebook_parse("the interval", notebook_get_string(request, "interval"),
                   &(struct cli_option){OPTION_SAMPLE_INTERVAL(&setup->env.interval_ns)});
    setup->job.options =
        (struct job_options){.user_level = true,
                             .has_cells = true,
                             .profiles = json_is_true(json_object_get(request, "profile"))};
    if (json_string_at(request, "profile_stack"))
        notebook_parse(
            "the stack size", json_string_at(request, "profile_stack"),
            &(struct cli_option){OPTION_PROFILE_STACK(&recorder->engine.profile.stack_bytes)});
    recorder->output = notebook_get_string(request, "path");
    recorder->config = json_string_at(request, "config");
    recorder->counters = json_is_true(json_object_get(request, "counters"));
}

static json_t *describe_start(const struct engine *engine, json_t *node_paths)
{
    const struct collector_setting *python =
        collectors_find(&engine->setup.env.settings, COLLECTORS_PYTHON);
    return json_pack("{s:i, s:O, s:O, s:b}", "pid", getpid(), "node_paths", node_paths,
                     "start_monotonic_us",
                     json_object_get(sampler_snapshot(engine->sampler)->meta, "start_monotonic_us"),
                     "has_python_collectors", python && python->enabled);
}

int notebook_record(void)
{
    struct kernel kernel = {.told = json_object()};
    struct recorder *recorder = &kernel.recorder;
    struct engine *engine = &recorder->engine;
    struct error why;
    recorder_init(recorder);
    recorder->keeps_history = false;
    engine->client.on_sample = add_sample;
    engine->client.context = &kernel;
    meter_init(&kernel.meter, recorder);
    json_t *request = receive(&kernel);
    take_settings(recorder, request);
    if (json_is_true(json_object_get(request, "all_nodes")))
        notebook_nodes_open(recorder);
    pid_t pid = (pid_t)json_integer_value(json_object_get(request, "pid"));
    if (!engine_attach(engine, JOB_ATTACHED, pid, &why) ||
        !recorder_open(recorder, WRITER_REPLACE, &why))
        cli_fail(&why);
    cell_poller_open(&kernel.poller, pid);
    sampler_describe(engine->sampler, "notebook", json_true());
    engine_sample(engine, false);
    answer(request, describe_start(engine, kernel.node_paths));

    follow(&kernel);
    meter_end_cell(&kernel.meter);
    engine_sample(engine, true);
    warn_of_failures(&kernel);
    cell_poller_close(&kernel.poller);
    meter_close(&kernel.meter);
    json_t *end = json_pack("{s:b, s:I}", "finished", kernel.asked_to_stop, "missed_ticks",
                            (json_int_t)engine->missed_ticks);
    recorder_close(recorder, end, false);
    buffer_free(&kernel.inbox);
    json_decref(kernel.node_paths);
    json_decref(kernel.told);
    json_decref(request);
    return EXIT_SUCCESS;
}
