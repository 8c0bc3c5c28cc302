/* What a job's cgroup did to it: CPU time held back by a quota, and kills for want of memory. */
#pragma once

#include "collect/job_limits.h"

struct strain {
    int quota_fd, kills_fd, vmstat_fd; /* -1 where there is none */
    int64_t held_baseline_ns, kills_baseline, kills, node_kills, inferred_kills;
    double full_bytes;
    size_t held_series, kills_series;
};

/* `slurm_group` is NULL but at the slurm level. */
void strain_open(struct strain *strain, const struct collect_env *env, const char *level,
                 const struct cgroup *slurm_group, const struct limits *limits,
                 struct snapshot *out);
/* Kills are only looked for if `has_turnover`: some process can have ended. */
void strain_record(struct strain *strain, struct tick *tick, bool is_baseline, bool has_turnover,
                   int64_t peak_bytes);
void strain_close(struct strain *strain);
