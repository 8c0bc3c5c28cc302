/* What a source of metrics is given, and what it must provide. */
#pragma once

#include <sys/types.h>

#include "base/buffer.h"
#include "base/error.h"
#include "collect/slurm.h"
#include "recording/snapshot.h"

struct reaped_child;

typedef ARRAY(pid_t) pid_list;

enum job_mode {
    JOB_SUPERVISED, /* the monitor started the command, and adopts its orphans */
    JOB_ATTACHED,   /* a process tree that was already running */
    JOB_SLURM,      /* the Slurm job that the monitor runs in */
};

/* It must outlive the collectors. */
struct collect_env {
    const char *root; /* holds proc/ and sys/; "" for this machine */
    int64_t interval_ns;
    enum job_mode mode;
    pid_t monitor;
    pid_t job_root;     /* the command, the process attached to, or the job's script */
    pid_list strangers; /* children of the monitor that are no part of the job */
    struct slurm_job slurm;
    bool from_job_start; /* count what the job did before the first sample too */
    bool user_level;
    bool without_io;
    const char *scratch_directory; /* its device is recorded; may be NULL */
};

/* What the node's collectors learn, for the job's. */
struct node_activity {
    ARRAY(int64_t) core_busy_ns;       /* since the tick before, by core number */
    int64_t forks_total, shared_bytes; /* 0 if unknown */
};

struct tick {
    struct snapshot *out;
    int64_t now_ns, elapsed_ns, next_ns;
    bool first, last;
    struct node_activity node;
    struct buffer scratch;
};

/* One source of metrics. sample() runs on the tick's thread, so it must not block. */
struct collector {
    const char *name;
    /* Those that are noted as unavailable when open() or sample() fails; METRIC_COUNT ends it. */
    const enum metric_id *headline_metrics;
    /* Returns the state, or NULL. */
    void *(*open)(const struct collect_env *env, struct snapshot *out, struct error *why);
    bool (*sample)(void *state, struct tick *tick, struct error *why);
    void (*close)(void *state);
    /* Optional: a moment to get ready, before the first and the last sample are timed. */
    void (*prepare)(void *state);
    /* Optional: the monitor has waited for one of the job's processes. */
    void (*reaped)(void *state, const struct reaped_child *child);
};

#define METRICS(...) ((const enum metric_id[]){__VA_ARGS__, METRIC_COUNT})

extern const struct collector job_collector, node_cpu_collector, node_disk_collector,
    node_memory_collector, node_network_collector, node_tasks_collector, nvidia_collector;

/* In the order that they run, then NULL. */
extern const struct collector *const collector_table[];
