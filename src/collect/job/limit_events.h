/* What a job's cgroup did to it: CPU time held back by a quota, and kills for want of memory. */
#pragma once

#include "collect/collector.h"
#include "collect/job_limits.h"

struct limit_events {
    int quota_fd, kills_fd, vmstat_fd; /* -1 where there is none */
    int64_t held_baseline_ns, kills_baseline, kills, node_kills, inferred_kills;
    bool has_held_baseline; /* from an earlier monitor */
    double full_bytes;
    size_t held_series, kills_series;
};

/* `job_group` is NULL but at a scheduler's level. */
void limit_events_open(struct limit_events *events, const struct collect_env *env,
                       const char *level, const struct cgroup *job_group,
                       const struct limits *limits, struct snapshot *out);
/* Kills are only looked for if `has_turnover`: some process can have ended. */
void limit_events_record(struct limit_events *events, struct tick *tick, bool is_baseline,
                         bool has_turnover, int64_t peak_bytes);
void limit_events_close(struct limit_events *events);
