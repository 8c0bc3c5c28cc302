/* The perf events that interrupt the targets and write their samples to the rings. */
#pragma once

#include "profile/native/options.h"
#include "profile/native/rings.h"

/* Zero is a valid empty one. */
struct timers {
    ARRAY(int) fds;
    pid_list processes; /* those that were attached to */
    size_t left_out_threads;
    bool may_overlap; /* a thread may have inherited a timer, and got its own too */
    struct timer_choice *choices;
    int64_t chosen_ns;
};

/* `options` has its defaults filled in. Close the timers even on failure. */
bool timers_open(struct timers *out, const struct rings *rings,
                 const struct native_options *options, struct error *why);
/* Whether the sample comes from a second timer of its thread, and must not count. */
bool timers_is_duplicate(struct timers *timers, int cpu, const struct ring_record *sample);
/* For further running processes, which then are all of `processes`. */
void timers_add(struct timers *timers, const struct rings *rings,
                const struct native_options *options);
void timers_close(struct timers *timers);
