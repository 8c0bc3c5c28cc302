/* What a source of metrics is given, and what it must provide. */
#pragma once

#include <sys/types.h>

#include "base/buffer.h"
#include "base/error.h"
#include "collect/slurm.h"
#include "config/collectors.h"
#include "recording/series_index.h"

struct collector;
struct reaped_child;

enum job_mode {
    JOB_SUPERVISED, /* the monitor started the command, and adopts its orphans */
    JOB_ATTACHED,   /* a process tree that was already running */
    JOB_SLURM,      /* the Slurm job that the monitor runs in */
    JOB_NONE,       /* only the node */
};

/* It must outlive the collectors. */
struct collect_env {
    const char *root; /* holds proc/ and sys/; "" for this machine */
    int64_t interval_ns;
    enum job_mode mode;
    int64_t patience_ns; /* for collectors that may block, at the first and last samples; 0 for a
                            job's */
    struct collector_settings settings;
    const char *only; /* if set, the collector of this name runs alone, whatever the settings */
    pid_t monitor;
    pid_t helper;       /* its child that runs the collectors that may block; 0 without one */
    pid_t unwinder;     /* its child that samples native stacks; 0 without one */
    pid_t job_root;     /* the command, the process attached to, or the job's script */
    pid_list strangers; /* children of the monitor that are no part of the job */
    struct slurm_job slurm;
    bool from_job_start; /* count what the job did before the first sample too */
    bool whole_job;      /* record the Slurm job on this node, not just the tree */
    bool user_level;
    bool profiles;         /* stacks are sampled too */
    bool has_cells;        /* a notebook's */
    bool resets_root_mark; /* its high-water mark, at the start of each cell */
    /* Of the children that the root has waited for, if it told us. /proc rounds it to 10 ms. */
    int64_t root_children_cpu_ns;
    bool is_one_of_many; /* an agent's job, which gets no thread and few descriptors */
    bool without_io;
    const char *scratch_directory; /* its device is recorded; may be NULL */
};

/* Those that the kernel has handed out lately, both ends included; none if `last` is 0. */
struct pid_span {
    pid_t first, last;
};

/* What the node's collectors learn, for the job's. */
struct node_activity {
    ARRAY(int64_t) core_busy_ns;       /* since the tick before, by core number */
    int64_t forks_total, shared_bytes; /* 0 if unknown */
    struct pid_span new_pids; /* for a glance, whose other figures are those of the latest sample */
};

enum cell_edge {
    EDGE_NONE,
    EDGE_START,
    EDGE_END,
};

/* What a glance found of the job. */
struct glimpse {
    int64_t time_us, memory_bytes;
    int64_t sampled_memory_bytes; /* in the latest sample */
    size_t processes;
    bool peak_may_be_low;
};

struct tick {
    struct snapshot *out;
    int64_t now_ns, elapsed_ns, next_ns;
    bool first, last;
    enum cell_edge edge;
    size_t part; /* which of the collector's parts to read */
    struct node_activity node;
    struct buffer scratch;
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
    bool feeds_job; /* it fills in the tick's `node`, so it has no pace of its own */
    /* Its first reading only starts a span, so one look at the node needs a second. */
    bool needs_span;

    const struct collector_setting *setting;
    void *(*open_custom)(const struct collector *collector, struct error *why);

    /* A quick look at whether there is anything to read, which can spare us the helper. */
    bool (*probe)(const struct collect_env *env, struct error *why);
    /* Returns the state, or NULL. Without open(), the state is `env`. */
    void *(*open)(const struct collect_env *env, struct snapshot *out, struct error *why);
    /* Divides work that may block into parts, each read by a thread of its own into a snapshot of
     * its own. A part's name starts the reason for its failures; those of a part named "" are not
     * noted. */
    void (*name_parts)(void *state, string_list *names);
    bool (*sample)(void *state, struct tick *tick, struct error *why);
    /* Measures the job without recording. At an edge, the next sample records what this found. */
    void (*glance)(void *state, struct tick *tick, struct glimpse *out);
    bool (*has_process)(const void *state, pid_t pid);
    void (*close)(void *state);
    /* The monitor has waited for one of the job's processes. */
    void (*reaped)(void *state, const struct reaped_child *child);
};

typedef ARRAY(const struct collector *) collector_list;

#define METRICS(...) ((const enum metric_id[]){__VA_ARGS__, METRIC_COUNT})

/* Calls open() if there is one. */
void *collector_open(const struct collector *collector, const struct collect_env *env,
                     struct snapshot *out, struct error *why);
/* `part` is NULL for the whole collector. */
void collector_note_failure(const struct collector *collector, const char *part,
                            struct snapshot *out, const struct error *why);
/* The same for other metrics than the headline ones. */
void collect_note_failure(const enum metric_id *metrics, const char *part, struct snapshot *out,
                          const struct error *why);
/* Whether one gives the metrics that the other has failed to, as one vendor's GPUs do. */
bool collector_stands_in_for(const struct collector *working, const struct collector *failed);
/* 0 for every sample. */
int64_t collect_own_interval_ns(const struct collect_env *env, const struct collector *collector);
bool collect_wants_detail(const struct collect_env *env, const char *collector);
/* False if `root` holds a copy of /proc, so that this machine's devices have no part in it. */
bool collect_root_is_live(const struct collect_env *env, struct error *why);
/* Reads a file below the root into the tick's scratch buffer. If there is no such file, `absent`
 * is the remedy. */
bool collect_read(const struct collect_env *env, const char *path, const char *absent,
                  struct tick *tick, struct error *why);
