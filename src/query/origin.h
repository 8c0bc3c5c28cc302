/* Whose a recording is, from what never changes while it grows. */
#pragma once

#include "recording/snapshot.h"

/* It owns its strings. */
struct origin {
    char *host;
    char *job;       /* what was watched: a whole job, or a command; "" for a node */
    char *whole_job; /* the job that it belongs to, as its scheduler or an agent names that */
    char *run;       /* tells overlapping recordings of a host apart; "" for an agent's */
    uint64_t source; /* differs for each recording, and stays the same while it grows */
};

/* Of a reader's snapshot. It holds for good only once the recording has a sample. */
void origin_of(struct origin *origin, const struct snapshot *snapshot);
/* A new string. */
char *origin_name_run(uint64_t source, bool is_agents);
/* Whether a user who names this job means this recording. */
bool origin_is_of_job(const struct origin *origin, const char *job);
void origin_free(struct origin *origin);
