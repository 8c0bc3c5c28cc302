/* One level of a recording (the process tree, a scheduler's job or the user): measured from its
 * processes, and from its control group where it has one. */
#pragma once

#include "collect/job/affinity.h"
#include "collect/job/command_tracker.h"
#include "collect/job/core_shares.h"
#include "collect/job/limit_events.h"
#include "collect/job/memory.h"
#include "collect/job/memory_watch.h"
#include "collect/job/outside_parent.h"
#include "collect/job/own_cgroup.h"
#include "collect/job/peak.h"
#include "collect/job/ranks.h"
#include "collect/job/usage_sum.h"
#include "collect/sockets/sockets.h"
#include "collect/spin/spin.h"
#include "collect/waits/time_split.h"

/* What it takes to follow a level's limits. */
struct limit_watch {
    struct affinity affinity;
    struct cgroup_place place; /* of a tree's root */
    int64_t next_ns;
    bool is_stale;
    bool takes_all_tasks; /* a job's CPU limit is what its processes are bound to together */
    /* The time before the present CPU limit, and the core time that was granted in it. */
    int64_t earlier_ns, earlier_core_ns;
    int64_t judged_memory_bytes; /* the latest limit that is not below the peak */
    const char *judged_memory_source;
};

/* What level_note_accuracy has last put into the metadata. */
struct level_accuracy {
    bool has_group_cpu, has_group_memory;
    struct reason cpu, peak, io, network;
};

struct level {
    const char *name;
    const struct job_target *job;
    bool counts_from_zero; /* what was used before the first sample is the job's too */
    bool has_io;
    struct limits limits; /* as of the latest sample */
    struct limit_watch limit_watch;

    struct process_set set;
    struct usage_sum sum;
    struct outside_parent outside_parent;
    struct memory memory;
    struct memory_watch *memory_watch; /* NULL unless it is needed */
    struct peak peak;                  /* in a notebook, since the latest cell started */
    int64_t earlier_peak_bytes, phase_peak_bytes;
    size_t marks_seen;
    bool is_in_cell, is_rising;
    /* The peak if the node's new tmpfs files are the job's, as far as its writes allow. */
    int64_t node_shared_baseline_bytes, peak_with_tmpfs_bytes;
    int64_t seen_faults; /* those that the processes had made when they were last read */
    struct command_tracker tracker;
    struct ranks ranks; /* not of a user */
    core_shares core_shares;
    struct limit_events events;     /* not of a user */
    struct spin_sampler *spin;      /* the job's; NULL for a user */
    struct time_splitter *splitter; /* NULL for a user */
    bool is_within_other_level;
    struct sockets *sockets; /* NULL for a user, and if they cannot be read */

    struct own_cgroup group; /* the tree's own, or the scheduled job's */
    struct cgroup_meter meter;
    struct cgroup_usage group_usage;
    struct cgroup_usage
        at_step_end; /* since the latest measurement; the group may be gone by now */
    int64_t group_checked_ns, group_offset_bytes;

    struct usage process_baseline, group_baseline;
    struct usage usage; /* since the recording's start */
    int64_t memory_bytes, sampled_memory_bytes;
    /* What has been measured since the latest sample. */
    int64_t unplaced_cpu_ns;
    bool had_turnover, is_measured;
    struct level_accuracy noted;
    size_t series[METRIC_COUNT];
};

/* `place` has the groups of a tree's root, or those of the job, and is NULL for MEMBERS_OF_USER. */
struct level *level_open(const struct collect_env *env, const char *name,
                         enum membership membership, const struct cgroup_place *place,
                         struct snapshot *out);
void level_sample(struct level *level, struct tick *tick);
/* Brings `usage`, `memory_bytes` and `peak` up to date. */
void level_measure(struct level *level, struct tick *tick);
void level_read_ending_step(struct level *level, struct tick *tick);
void level_add_reaped(struct level *level, const struct reaped_child *child);
void level_close(struct level *level);

void level_open_limits(struct level *level, struct snapshot *out);
/* Call at each sample, after the processes are read. */
void level_follow_limits(struct level *level, struct tick *tick);
void level_close_limits(struct level *level);

/* For notebooks. */
void level_measure_between_samples(struct level *level, struct tick *tick, struct job_reading *out);
void level_follow_rise(struct level *level, const struct tick *tick);
bool level_has_lost_kernel(const struct level *level);
void level_record_peaks(const struct level *level, struct snapshot *out);
void level_raise_peak_to(struct level *level, const struct level *part, struct snapshot *out);
/* Call after the sample at the edge. */
void level_pass_edge(struct level *level, const struct tick *tick);

/* Whether forks may have copied so many shared pages, unseen, that the peak is well too low. */
bool level_has_unmeasured_copies(const struct level *level);
/* Keeps the metadata saying how the level is measured, and which totals can be too low. */
void level_note_accuracy(struct level *level, const struct tick *tick);
