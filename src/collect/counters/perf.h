/* One counter of the kernel's perf interface, scaled up for the time in which other events had the
 * hardware. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"

struct perf_code {
    uint32_t type;
    uint64_t config[3];
};

struct perf_target {
    pid_t thread; /* it and all that it starts from now on, in user mode; -1 for everything on
                     `core` */
    int core;     /* -1 with a thread */
    bool from_exec;
};

struct perf_reading {
    uint64_t count, enabled_ns, running_ns;
};

struct perf_step {
    double count;
    uint64_t enabled_ns, running_ns;
};

/* Returns the descriptor, or -1 and errno. A group's counters always run at the same time. */
int perf_open(const struct perf_code *code, struct perf_target target, int leader_fd);
bool perf_read(int fd, struct perf_reading *out);
/* The step from `baseline`, which moves on only if the counter has run since. */
struct perf_step perf_advance(struct perf_reading *baseline, struct perf_reading now);
/* Says why perf_open has set this errno. Returns false. */
bool perf_explain(const char *root, int cause, bool whole_node, struct error *why);
/* The same for an event that needs no hardware. `activity` is a word such as "counting". */
bool perf_explain_refusal(const char *root, int cause, bool whole_node, const char *activity,
                          struct error *why);
