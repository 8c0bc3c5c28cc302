/* Runs the collectors on a fixed grid of times, and holds the latest snapshot. */
#pragma once

#include "collect/collector.h"

#define SAMPLER_TICK (-1)
#define SAMPLER_MAX_WATCHED 6

struct sampler;

struct sampler_setup {
    struct collect_env env; /* sampler_open points its `job` at the one below */
    struct job_target job;
    const char *only; /* if set, the collector of this name runs alone, whatever the settings */
    /* How long the first and last samples wait for collectors that may block; 0 for no longer than
     * a job's start and end can. */
    int64_t timeout_ns;
};

/* For this machine's node alone, once a second. It reads the job's context from our variables. */
void sampler_setup_init(struct sampler_setup *setup);
/* Opens the collectors that `setup` enables. It may fork. `setup` must outlive it, and it frees the
 * list of excluded processes there when it is closed. */
struct sampler *sampler_open(struct sampler_setup *setup);
/* Whether some figure only comes with a second sample. */
bool sampler_needs_span(const struct sampler *sampler);
/* Belongs to the sampler. */
const struct snapshot *sampler_snapshot(const struct sampler *sampler);
/* For a caller that adds series of its own after each sample. */
struct snapshot *sampler_edit_snapshot(struct sampler *sampler);
/* Adds a member to the recording's metadata, and takes over `value`. */
void sampler_describe(struct sampler *sampler, const char *key, json_t *value);
/* The first call starts the grid. */
void sampler_take(struct sampler *sampler, bool last);
/* For a job's collector alone: takes a sample with what `node` has just learnt. */
void sampler_take_beside(struct sampler *sampler, const struct sampler *node);
/* Whether it was a live process of the job's at the latest sample. */
bool sampler_has_process(const struct sampler *sampler, pid_t pid);
bool sampler_has_lost_helper(const struct sampler *sampler);
/* Whether each built-in collector has given its first reading, or has failed for good. */
bool sampler_has_heard_all(const struct sampler *sampler);
/* On the monotonic clock. */
int64_t sampler_origin_ns(const struct sampler *sampler);
int64_t sampler_next_tick_ns(const struct sampler *sampler);
/* Measures the job's processes alone. At an edge, the next sample has this time and these figures.
 */
struct job_reading sampler_measure_job(struct sampler *sampler, enum cell_edge edge,
                                       struct pid_span new_pids);
/* Returns SAMPLER_TICK when a sample is due, or the position of a descriptor that can be read.
 * Negative descriptors are passed over. */
int sampler_wait(struct sampler *sampler, const int *fds, size_t count);
uint64_t sampler_missed_ticks(const struct sampler *sampler);
/* The time to the nearer of the latest sample and the next tick. */
int64_t sampler_room_ns(const struct sampler *sampler, int64_t now_ns);
void sampler_add_reaped(struct sampler *sampler, const struct reaped_child *child);
void sampler_close(struct sampler *sampler);
