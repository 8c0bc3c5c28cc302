#include "cli/notebook/meter.h"

#include <spawn.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/array.h"
#include "base/file.h"
#include "base/number.h"
#include "kernel/memory_room.h"

#define SHOWN_FROM_NS (2 * NS_PER_SECOND)
#define READING_EVERY_NS (500 * NS_PER_MS)
/* With no more than this share of the limit left, memory needs no trend to be worth a warning. */
#define NEARLY_FULL_ROOM 0.05
/* What is free is told apart once other processes take this share of the limit. */
#define NOTABLE_OTHERS 0.2

void meter_init(struct meter *meter, struct recorder *recorder)
{
    *meter = (struct meter){.recorder = recorder, .presenter_fd = -1};
}

void meter_set_presenter(struct meter *meter, const json_t *command)
{
    size_t index;
    const json_t *word;
    string_list_free(&meter->command);
    json_array_foreach (command, index, word)
        *ARRAY_ADD(meter->command) =
            alloc_string(json_is_string(word) ? json_string_value(word) : "");
    if (meter->command.count)
        *ARRAY_ADD(meter->command) = NULL;
}

void meter_start_cell(struct meter *meter, const json_t *cell)
{
    meter_end_cell(meter);
    meter->has_cell = true;
    meter->cell.index = json_integer_value(json_object_get(cell, "index"));
    meter->cell.started_ns = clock_now_ns();
    meter->cell.next_ns = meter->cell.started_ns + SHOWN_FROM_NS;
}

void meter_end_cell(struct meter *meter)
{
    struct metered_cell *cell = &meter->cell;
    file_close(&meter->presenter_fd);
    cgroup_free(&cell->group);
    memory_trend_free(&cell->trend);
    EACH (gpu, cell->gpus)
        memory_trend_free(&gpu->trend);
    free(cell->gpus.items);
    *cell = (struct metered_cell){0};
    meter->has_cell = false;
}

static void reap_presenters(struct meter *meter)
{
    pid_list *excluded = &meter->recorder->engine.setup.job.monitor.excluded;
    EACH (presenter, meter->presenters) {
        if (waitpid(*presenter, NULL, WNOHANG) == 0)
            continue;
        ARRAY_KEEP(pid, *excluded, *pid != *presenter);
        *presenter = 0;
    }
    ARRAY_KEEP(presenter, meter->presenters, *presenter);
}

/* What it writes to standard error reaches the kernel, as our own warnings do. */
static void start_presenter(struct meter *meter)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
    pid_t pid;
    char **words = meter->command.items;
    int failure = posix_spawn(&pid, words[0], &actions, NULL, words, environ);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    meter->presenter_fd = ends[0];
    if (failure) {
        cli_warn("there is no live meter: cannot run %s: %s", words[0], strerror(failure));
        file_close(&meter->presenter_fd);
        meter_set_presenter(meter, NULL);
        return;
    }
    *ARRAY_ADD(meter->presenters) = pid;
    *ARRAY_ADD(meter->recorder->engine.setup.job.monitor.excluded) = pid;
}

static double seconds_in_cell(const struct meter *meter)
{
    return (double)(clock_now_ns() - meter->cell.started_ns) / 1e9;
}

static double value_of_gpu(const struct snapshot *snapshot, enum metric_id metric,
                           const json_t *gpu)
{
    size_t id = snapshot_find(snapshot, 0, metric, LABELS("uuid", json_string_at(gpu, "uuid")));
    return id == SIZE_MAX ? NAN : series_value(&snapshot->series.items[id]);
}

/* Returns the load of the busiest. */
static double follow_gpus(struct meter *meter, const struct snapshot *snapshot)
{
    json_t *gpus = level_gpus(snapshot, level_names[LEVEL_ID_PROCESS]), *about;
    double most_load = NAN;
    size_t place;
    json_array_foreach (gpus, place, about) {
        if (place == meter->cell.gpus.count)
            *ARRAY_ADD(meter->cell.gpus) = (struct meter_gpu){0};
        struct meter_gpu *gpu = &meter->cell.gpus.items[place];
        gpu->index = json_number_at(about, "index");
        gpu->size_bytes = json_number_at(about, "memory_bytes");
        gpu->load = value_of_gpu(snapshot, METRIC_GPU_UTILIZATION, about);
        gpu->used_bytes = value_of_gpu(snapshot, METRIC_GPU_MEMORY_USED, about);
        memory_trend_add(&gpu->trend, seconds_in_cell(meter), gpu->used_bytes);
        most_load = fmax(most_load, gpu->load);
    }
    json_decref(gpus);
    return most_load;
}

static json_t *describe_memory(double used_bytes, double limit_bytes, double seconds_left)
{
    json_t *out = json_object();
    json_put_number(out, "used_bytes", used_bytes);
    json_put_number(out, "limit_bytes", limit_bytes);
    json_put_number(out, "used_ratio", used_bytes / limit_bytes);
    json_put_number(out, "seconds_left", seconds_left);
    return out;
}

static json_t *describe_ram(const struct meter *meter, const json_t *level, double used_bytes)
{
    double limit = json_number_at(level, "memory_limit_bytes");
    double room =
        fmin(not_below_zero(limit - used_bytes),
             memory_room_bytes(meter->recorder->engine.setup.env.root, &meter->cell.group));
    json_t *out =
        describe_memory(used_bytes, limit, memory_trend_seconds_left(&meter->cell.trend, room));
    bool is_shared = limit - used_bytes - room >= NOTABLE_OTHERS * limit;
    json_put_number(out, "free_bytes", is_shared ? room : NAN);
    json_object_set_new(out, "is_nearly_full", json_boolean(room <= NEARLY_FULL_ROOM * limit));
    return out;
}

/* The mean load, and the memory of the GPU that will be full first, or else of the fullest. */
static json_t *describe_gpus(const struct metered_cell *cell)
{
    const struct meter_gpu *shown = NULL;
    double loads = 0, count = 0, soonest_s = NAN;
    EACH (gpu, cell->gpus) {
        loads = add_known(loads, gpu->load);
        count += !isnan(gpu->load);
        if (isnan(gpu->used_bytes / gpu->size_bytes))
            continue;
        double left_s = memory_trend_seconds_left(
            &gpu->trend, not_below_zero(gpu->size_bytes - gpu->used_bytes));
        bool is_fuller =
            !shown || gpu->used_bytes / gpu->size_bytes > shown->used_bytes / shown->size_bytes;
        if (isnan(soonest_s) ? !isnan(left_s) || is_fuller : left_s < soonest_s) {
            shown = gpu;
            soonest_s = left_s;
        }
    }
    if (!shown && count == 0)
        return json_null();
    json_t *out = describe_memory(shown ? shown->used_bytes : NAN, shown ? shown->size_bytes : NAN,
                                  soonest_s);
    json_put_number(out, "index", shown ? shown->index : NAN);
    json_put_number(out, "count", (double)cell->gpus.count);
    json_put_number(out, "load", loads / count);
    return out;
}

static void send_reading(const struct meter *meter)
{
    const struct metered_cell *cell = &meter->cell;
    const json_t *level = level_meta(sampler_snapshot(meter->recorder->engine.sampler),
                                     level_names[LEVEL_ID_PROCESS]);
    json_t *reading =
        json_pack("{s:I, s:f, s:s?, s:o, s:o}", "cell", (json_int_t)cell->index, "seconds",
                  seconds_in_cell(meter), "activity", cell->activity.key, "memory",
                  describe_ram(meter, level, cell->memory_bytes), "gpu", describe_gpus(cell));
    json_put_number(reading, "cores", cell->activity.key ? cell->activity.cores : NAN);
    json_put_number(reading, "cores_limit", json_number_at(level, "cpu_limit"));
    char *text = json_dumps(reading, JSON_COMPACT);
    send(meter->presenter_fd, text, strlen(text), MSG_DONTWAIT | MSG_NOSIGNAL);
    free(text);
    json_decref(reading);
}

static void follow(struct meter *meter, int64_t measured_us, double memory_bytes)
{
    struct metered_cell *cell = &meter->cell;
    if (measured_us >= cell->measured_us && !isnan(memory_bytes)) {
        cell->measured_us = measured_us;
        cell->memory_bytes = memory_bytes;
    }
    memory_trend_add(&cell->trend, seconds_in_cell(meter), cell->memory_bytes);
    int64_t now_ns = clock_now_ns();
    if (now_ns < cell->next_ns)
        return;
    cell->next_ns = now_ns + READING_EVERY_NS;
    if (!cell->has_tried_presenter) {
        const struct sampler_setup *setup = &meter->recorder->engine.setup;
        cell->has_tried_presenter = true;
        cgroup_locate(setup->env.root, setup->job.root, &cell->group);
        start_presenter(meter);
    }
    if (meter->presenter_fd >= 0)
        send_reading(meter);
}

void meter_add_sample(struct meter *meter)
{
    struct engine *engine = &meter->recorder->engine;
    struct metered_cell *cell = &meter->cell;
    const struct tick *tick = sampler_tick(engine->sampler);
    const struct snapshot *snapshot = sampler_snapshot(engine->sampler);
    const double *signals = signal_scan_latest(&meter->recorder->scan.signals, LEVEL_ID_PROCESS);
    reap_presenters(meter);
    if (!meter->has_cell || !meter->command.count || !signals)
        return;
    /* GPUs are read only for ticks, so until the first their values are an earlier cell's. */
    bool has_had_tick = tick->next_ns - engine->setup.env.interval_ns > cell->started_ns;
    cell_activity_add(&cell->activity, signals, (double)tick->elapsed_ns / 1e9,
                      has_had_tick ? follow_gpus(meter, snapshot) : NAN);
    follow(meter, snapshot->time_us, signals[SIGNAL_memory]);
}

void meter_add_measurement(struct meter *meter, const struct job_reading *latest)
{
    if (meter->has_cell && meter->command.count)
        follow(meter, latest->time_us, (double)latest->memory_bytes);
}

void meter_close(struct meter *meter)
{
    meter_end_cell(meter);
    string_list_free(&meter->command);
    free(meter->presenters.items);
}
