/* One look at a store: the problems that it shows, and what it cannot tell. */
#pragma once

#include "cluster/alert/running_jobs.h"

#define STORE_UNREADABLE_ID "store-unreadable"
#define STORE_SILENT_ID "store-silent"

struct survey {
    struct problems problems;
    bool has_failed; /* in whole or in part */
    struct error why;

    bool knows_nothing, lacks_gpu_faults, is_all_silent;
    string_list unknown_hosts, unknown_jobs;
    string_list quiet_hosts; /* they send nothing, so the state of their GPUs is unknown */
    /* A GPU is lost, but only lately or since a gap. That neither raises an alert nor ends one. */
    string_list hosts_losing_gpus;
};

/* Fill in the first three members, and leave the rest zero. */
struct surveyor {
    struct alert_source *source;
    const json_t *thresholds; /* from ongoing_thresholds */
    double after_s;

    struct running_jobs jobs;
    double failing_since;   /* 0 while the store can be read */
    double blind_time;      /* when the store last gave no news of any host */
    double unreadable_time; /* when it last could not be read at all */
};

/* What has been sent before, by this process or by an earlier one. */
struct earlier_alerts {
    bool has_any, has_one_of_store;
};

void survey_make(struct survey *out, struct surveyor *surveyor, double now,
                 struct earlier_alerts earlier);
/* Whether a problem that is not in the survey has ended, as opposed to being out of sight. `job` is
 * NULL for that of a host. */
bool survey_rules_out(const struct survey *survey, const char *id, const char *host,
                      const char *job);
void survey_free(struct survey *survey);
