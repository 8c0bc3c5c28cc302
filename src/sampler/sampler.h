/* Runs the collectors on a fixed grid of times, and holds the latest snapshot. */
#pragma once

#include "collect/collector.h"

#define SAMPLER_TICK (-1)
#define SAMPLER_MAX_WATCHED 6

struct sampler;

/* Opens the collectors that `env` enables. It may fork; `env` must outlive it. */
struct sampler *sampler_open(struct collect_env *env);
/* Whether some figure only comes with a second sample. */
bool sampler_needs_span(const struct sampler *sampler);
/* Belongs to the sampler. */
const struct snapshot *sampler_snapshot(const struct sampler *sampler);
/* For a caller that adds series of its own after each sample. */
struct snapshot *sampler_edit_snapshot(struct sampler *sampler);
/* Adds a member to the recording's metadata, and takes over `value`. */
void sampler_describe(struct sampler *sampler, const char *key, json_t *value);
/* Adds to what the metadata calls unavailable. */
void sampler_note_absent(struct sampler *sampler, const char *name, struct reason reason);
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
struct glimpse sampler_glance(struct sampler *sampler, enum cell_edge edge,
                              struct pid_span new_pids);
/* Starts a phase at the latest sample. */
void sampler_mark(struct sampler *sampler, const char *name);
/* Returns SAMPLER_TICK when a sample is due, or the position of a descriptor that can be read.
 * Negative descriptors are passed over. */
int sampler_wait(struct sampler *sampler, const int *fds, size_t count);
uint64_t sampler_missed_ticks(const struct sampler *sampler);
/* The time to the nearer of the latest sample and the next tick. */
int64_t sampler_room_ns(const struct sampler *sampler, int64_t now_ns);
void sampler_add_reaped(struct sampler *sampler, const struct reaped_child *child);
void sampler_close(struct sampler *sampler);
