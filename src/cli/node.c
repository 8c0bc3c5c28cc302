/* jobvitals node: records this node for the monitor on its job's first node. nodes/other_nodes.h
 * describes what that sends. */
#include <fcntl.h>
#include <math.h>
#include <signal.h>
#include <string.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/number.h"
#include "base/worker.h"
#include "cli/commands.h"
#include "cli/recorder.h"
#include "nodes/stream.h"
#include "recording/claim.h"
#include "recording/node_files.h"

#define READ_BYTES 4096
#define SEND_WAIT_NS (5 * NS_PER_SECOND)
/* If the step seems to have taken longer than this to start, the two nodes' clocks differ. */
#define LONGEST_LAUNCH_S 60.0

/* Turns what the recorder writes to a pipe into lines on standard output. */
struct sender {
    struct worker worker;
    const char *node;
    int pipe[2];
    bool has_ended;
};

static void send_recording(void *state)
{
    struct sender *sender = state;
    struct buffer lines = {0};
    char bytes[READ_BYTES];
    for (ssize_t count; (count = read(sender->pipe[0], bytes, sizeof bytes)) > 0;) {
        buffer_resize(&lines, 0);
        node_stream_put(&lines, sender->node, (struct text){bytes, (size_t)count});
        file_write_all(STDOUT_FILENO, lines.bytes, lines.length);
    }
    buffer_free(&lines);
    worker_set_flag(&sender->worker, &sender->has_ended);
}

static bool read_input(struct buffer *input)
{
    ssize_t count = read(STDIN_FILENO, buffer_reserve(input, READ_BYTES), READ_BYTES);
    buffer_resize(input, input->length + (size_t)at_least_zero(count));
    return count > 0;
}

/* NULL until a whole line has come. */
static json_t *take_message(struct buffer *input)
{
    const char *end = input->length ? memchr(input->bytes, '\n', input->length) : NULL;
    if (!end)
        return NULL;
    size_t length = (size_t)(end + 1 - input->bytes);
    json_t *message = json_loadb(input->bytes, length, 0, NULL);
    buffer_drop_front(input, length);
    return message ? message : json_object();
}

/* A scheduler may make the job's cgroup only for a step, and what came before is then unknown. */
static double age_of_oldest_process_s(const struct cgroup *group)
{
    pid_list pids = {0};
    cgroup_list_processes(cgroup_listing_path(group), SIZE_MAX, &pids);
    proc_start_list starts = proc_sort_by_start("", pids, NULL);
    int64_t age_ns =
        starts.count ? clock_read_ns(CLOCK_BOOTTIME) - starts.items->ticks * NS_PER_TICK : 0;
    free(starts.items);
    free(pids.items);
    return (double)age_ns / 1e9;
}

/* This node's time 0 is the first node's. */
static int64_t find_origin_ns(const json_t *request, const struct cgroup *group,
                              bool from_job_start)
{
    double launch_s = (double)clock_read_ns(CLOCK_REALTIME) / 1e9 - json_number_at(request, "time");
    double age_s = fmax(json_number_at(request, "elapsed_seconds"), 0) +
                   (launch_s > 0 && launch_s < LONGEST_LAUNCH_S ? launch_s : 0);
    if (from_job_start)
        age_s = fmin(age_s, age_of_oldest_process_s(group));
    int64_t now_ns = clock_now_ns();
    return max64(now_ns - (int64_t)fmin(age_s * 1e9, (double)now_ns), 1);
}

static int number_in(const json_t *request, const char *key, int least, int most)
{
    return (int)fmin(fmax(json_number_at(request, key), least), most);
}

static bool set_up(struct recorder *recorder, const json_t *request, struct error *why)
{
    struct engine *engine = &recorder->engine;
    struct job_target *job = &engine->setup.job;
    struct cgroup group;
    engine->setup.env.interval_ns = number_in(request, "interval_ms", 10, 86400000) * NS_PER_MS;
    engine->profile.frequency_hz = number_in(request, "profile_hz", 1, PROFILE_MAX_FREQUENCY_HZ);
    engine->profile.stack_bytes =
        number_in(request, "profile_stack_bytes", PROFILE_MIN_STACK_BYTES, PROFILE_MAX_STACK_BYTES);
    engine->profile.keeps_rate = json_is_true(json_object_get(request, "keeps_rate"));
    recorder->config = json_string_at(request, "config");
    recorder->counters = json_is_true(json_object_get(request, "counters"));
    job->options = (struct job_options){
        .from_job_start = json_is_true(json_object_get(request, "from_job_start")),
        .user_level = json_is_true(json_object_get(request, "user_level")),
        .profiles = json_is_true(json_object_get(request, "profiles")),
        .has_cells = json_object_get(request, "notebook_start_us"),
        .without_io = json_is_true(json_object_get(request, "without_io")),
        .scratch_directory = json_string_at(request, "scratch_directory")};
    bool has_group = scheduler_locate_job("", getpid(), &job->context.scheduled, &group);
    if (has_group)
        job->origin_ns = find_origin_ns(request, &group, job->options.from_job_start);
    cgroup_free(&group);
    if (!has_group)
        return error_set(why, "the job has no cgroup there");
    if (!engine_attach(engine, JOB_SCHEDULED, getpid(), why))
        return false;
    /* A job may be sent any other signal to make it save its state. */
    sigset_t ending;
    sigemptyset(&ending);
    sigaddset(&ending, SIGTERM);
    signalfd(engine->watch.stop_fd, &ending, 0);
    return true;
}

/* The job's tasks may set the same marks here as on the first node. Once the two differ, only the
 * first node's count. */
static void follow_mark(struct engine *engine, size_t position, const char *name)
{
    const struct snapshot *snapshot = sampler_snapshot(engine->sampler);
    if (!engine->ignores_marks && position < snapshot->marks.count &&
        strcmp(snapshot->marks.items[position].name, name) == 0)
        return;
    engine->ignores_marks = true;
    engine_mark(engine, name);
}

static void follow_cell(struct engine *engine, json_t *cell, enum cell_edge edge)
{
    if (!json_is_object(cell))
        return;
    /* This span stands for "any pid may be new". */
    struct job_reading reading =
        sampler_measure_job(engine->sampler, edge, (struct pid_span){.first = 2, .last = 1});
    json_object_set_new(cell, edge == EDGE_START ? "start_us" : "end_us",
                        json_integer(reading.time_us));
    writer_add_json(engine->writer, RECORD_CELL, cell);
    engine_sample(engine, false);
    writer_flush(engine->writer); /* the cell's report waits for it */
}

/* Returns the end record. */
static json_t *record_until_told(struct engine *engine, struct buffer *input)
{
    size_t marks = 0;
    do {
        for (json_t *message; (message = take_message(input)); json_decref(message)) {
            if (json_string_at(message, "mark"))
                follow_mark(engine, marks++, json_string_at(message, "mark"));
            follow_cell(engine, json_object_get(message, "cell_start"), EDGE_START);
            follow_cell(engine, json_object_get(message, "cell_end"), EDGE_END);
            if (json_is_object(json_object_get(message, "end")))
                return json_object_get(message, "end");
        }
    } while (engine_run(engine, (int[]){STDIN_FILENO}, 1) == 0 && read_input(input));
    return json_pack("{s:b, s:b}", "finished", false, "stops_early", true);
}

/* NULL if the first node has not said where its own is. */
static char *name_recording(const json_t *request, const struct scheduled_job *job)
{
    const char *first_path = json_string_at(request, "path"),
               *component = strchr(job->component, '+');
    if (!first_path)
        return NULL;
    char *stem = node_files_stem(first_path, job->node,
                                 component ? (int)strtol(component + 1, NULL, 10) : 0);
    char *path = alloc_format("%s" CLAIM_EXTENSION, stem);
    free(stem);
    return path;
}

/* The scheduler keeps the highest status of a job's steps, so from the request on it is 0. */
static int record_node(struct operands none)
{
    (void)none;
    struct buffer input = {0};
    json_t *request;
    while (!(request = take_message(&input)))
        if (!read_input(&input))
            cli_usage_error("run and jobstats start this command; do not call it yourself");
    static struct sender sender;
    static struct recorder recorder;
    struct error why;
    recorder_init(&recorder);
    recorder.path_on_first_node =
        name_recording(request, &recorder.engine.setup.job.context.scheduled);
    recorder.keeps_history = recorder.path_on_first_node;
    sender.node = recorder.engine.setup.job.context.scheduled.node;
    bool is_ready = set_up(&recorder, request, &why) &&
                    ((pipe2(sender.pipe, O_CLOEXEC) == 0 &&
                      worker_start(&sender.worker, send_recording, NULL, &sender)) ||
                     error_system(&why, "cannot start a thread"));
    recorder.output = alloc_format("/proc/self/fd/%d", sender.pipe[1]);
    if (!is_ready || !recorder_open(&recorder, WRITER_REPLACE, &why)) {
        fprintf(stderr, "error: %s\n", why.text);
        while (read_input(&input)) /* the launcher stops passing on input that a node leaves */
            buffer_resize(&input, 0);
        return EXIT_SUCCESS;
    }
    if (recorder.engine.setup.job.options.has_cells)
        sampler_describe(recorder.engine.sampler, "notebook_start_us",
                         json_incref(json_object_get(request, "notebook_start_us")));
    engine_sample(&recorder.engine, false);
    json_t *end = record_until_told(&recorder.engine, &input);
    engine_sample(&recorder.engine, true);
    recorder_close(&recorder, end, false);
    close(sender.pipe[1]);
    worker_await_flag(&sender.worker, &sender.has_ended, clock_now_ns() + SEND_WAIT_NS);
    return EXIT_SUCCESS;
}

const struct cli_command node_command = {
    .usage = "",
    .about =
        "Records this node for `run`, `jobstats` or a notebook in a Slurm job, which start it on "
        "the job's other nodes. It speaks only to them, on standard input and output.",
    .options = (const struct cli_option[]){{0}},
    .operands = {.hint = "to record a job, use `jobvitals run` or `jobstats`"},
    .run = record_node,
};
