/* What a source of metrics is given, and what it must provide. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "collect/job_target.h"
#include "collect/traffic.h"
#include "config/collectors.h"
#include "recording/series_index.h"

struct collector;
struct reaped_child;

/* What all collectors are given. It must outlive them. */
struct collect_env {
    const char *root; /* holds proc/ and sys/; "" for this machine */
    int64_t interval_ns;
    struct collector_settings settings;
    const struct job_target *job; /* NULL if only the node is measured */
};

/* Those that the kernel has handed out lately, both ends included; none if `last` is 0. */
struct pid_span {
    pid_t first, last;
};

/* What the node's collectors learn, for the job's. */
struct node_activity {
    ARRAY(int64_t) core_busy_ns;       /* since the tick before, by core number */
    int64_t forks_total, shared_bytes; /* 0 if unknown */
    int64_t system_ns; /* of all cores, in the kernel and its interrupts; 0 if unknown */
    struct interface_totals interfaces;
    bool uses_swap;
    struct pid_span new_pids; /* between samples, when the other figures are the latest sample's */
};

enum cell_edge {
    EDGE_NONE,
    EDGE_START,
    EDGE_END,
};

/* What a measurement between samples found of the job. */
struct job_reading {
    int64_t time_us, memory_bytes;
    int64_t sampled_memory_bytes; /* in the latest sample */
    size_t processes;
    bool peak_may_be_low;
};

/* A file that collect_read has left open. */
struct kept_file {
    const char *path;
    int fd;
};

struct tick {
    const struct collect_env *env;
    struct snapshot *out;
    int64_t origin_ns; /* the recording's time 0 on the monotonic clock; unset in the helper */
    int64_t now_ns, elapsed_ns, next_ns;
    bool first, last;
    enum cell_edge edge;
    /* A notebook kernel's page faults when it was last seen to free memory as fast as it took it.
     */
    int64_t churned_faults;
    size_t part; /* which of the collector's parts to read */
    struct node_activity node;
    /* From the job's collector: the folder of a cgroup that gives both the job's CPU time and its
     * memory, or NULL. */
    const char *job_group;
    struct buffer scratch;
    ARRAY(struct kept_file) kept_files;
};

/* One source of metrics. Only `name`, `about`, `headline_metrics` and `sample` are required.
 * A user's own has a `setting` in place of `headline_metrics`, and fails under its name. */
struct collector {
    const char *name; /* its key in collectors.yaml */
    const char *about;
    /* Those that are noted as unavailable when it fails; METRIC_COUNT ends it. */
    const enum metric_id *headline_metrics;
    enum reason_code when_off; /* if set, they are noted with this reason while it is turned off */
    const char *when_slow;     /* the remedy if it never answers */
    /* Without this it runs on the tick's thread. With it, all but probe() run on a thread of the
     * helper process, which ends without a call of close(). */
    bool may_block;
    bool is_of_job;
    bool feeds_job; /* it fills in the tick's `node`, so it has no interval of its own */
    /* Its first reading only starts a span, so one look at the node needs a second. */
    bool needs_span;

    const struct collector_setting *setting;
    bool (*open_custom)(void *state, const struct collector_setting *setting, struct error *why);
    size_t state_bytes; /* the size of its `state`, which starts as zeros */

    /* A quick look at whether there is anything to read, which can spare us the helper. */
    bool (*probe)(const struct collect_env *env, struct error *why);
    /* Of the tick, only `env`, `out` and `scratch` are valid yet. */
    bool (*open)(void *state, struct tick *tick, struct error *why);
    /* Divides work that may block into parts, each read by a thread of its own into a snapshot of
     * its own. A part's name starts the reason for its failures; those of a part named "" are not
     * noted. */
    void (*name_parts)(void *state, const struct collect_env *env, string_list *names);
    bool (*sample)(void *state, struct tick *tick, struct error *why);
    /* Measures the job without recording. At an edge, the next sample records what this found. */
    void (*measure_job)(void *state, struct tick *tick, struct job_reading *out);
    /* A descriptor that can be read when it wants a call of look(), between samples; or -1. */
    int (*look_fd)(const void *state);
    void (*look)(void *state, struct tick *tick);
    /* Reads what the job's cgroups are about to lose, since one of its steps is ending. */
    void (*read_ending_step)(void *state, struct tick *tick);
    bool (*has_process)(const void *state, pid_t pid);
    /* A new object for the `checkpoint` of a later monitor of the same job. */
    json_t *(*save)(const void *state);
    /* Frees what the state holds. It also follows an open() that has failed. */
    void (*close)(void *state);
    /* The monitor has waited for one of the job's processes. */
    void (*reaped)(void *state, const struct reaped_child *child);
};

typedef ARRAY(const struct collector *) collector_list;

#define METRICS(...) ((const enum metric_id[]){__VA_ARGS__, METRIC_COUNT})

/* Returns a new state for collector_close, or NULL. */
void *collector_open(const struct collector *collector, struct tick *tick, struct error *why);
void collector_close(const struct collector *collector, void *state);
/* `part` is NULL for the whole collector. */
void collector_note_failure(const struct collector *collector, const char *part,
                            struct snapshot *out, const struct error *why);
/* The same for other metrics than the headline ones. */
void collect_note_failure(const enum metric_id *metrics, const char *part, struct snapshot *out,
                          const struct error *why);
/* Whether one gives the metrics that the other has failed to, as one vendor's GPUs do. */
bool collector_substitutes_for(const struct collector *working, const struct collector *failed);
/* 0 for every sample. */
int64_t collect_own_interval_ns(const struct collect_env *env, const struct collector *collector);
bool collect_wants_detail(const struct collect_env *env, const char *collector);
/* False if `root` holds a copy of /proc, so that this machine's devices have no part in it. */
bool collect_root_is_live(const struct collect_env *env, struct error *why);
/* Reads a file below the root into the tick's scratch buffer. If there is no such file, `absent`
 * is the remedy. `path` must outlive the tick, which may keep the file open. */
bool collect_read(struct tick *tick, const char *path, const char *absent, struct error *why);
void collect_close_kept_files(struct tick *tick);
/* Opens a file below the root, to be read again at each tick. On failure `fd` is -1. */
bool collect_open_file(const struct tick *tick, const char *path, int *fd, struct error *why);
