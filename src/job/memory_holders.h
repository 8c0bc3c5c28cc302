/* The few lines of code that held the most of a recording's memory, for findings to name. */
#pragma once

#include "base/pool.h"
#include "recording/wire.h"

#define HOLDER_SLICES 12

struct memory_holder {
    const char *name;                 /* the function and its place */
    double peak_bytes;                /* at the job's peak */
    double mean_bytes[HOLDER_SLICES]; /* in equal slices of the recording's time */
};

typedef ARRAY(struct memory_holder) memory_holder_list;

struct memory_scan *memory_scan_new(bool is_notebook, double wall_seconds);
/* Takes each record of a recording in turn. */
void memory_scan_take(struct memory_scan *scan, const struct record *record);
/* Frees the scan. All that it returns belongs to the pool. */
memory_holder_list memory_scan_finish(struct memory_scan *scan, struct pool *pool);
/* Its mean over the slices whose middles lie between these shares of the recording's time. */
double memory_holder_mean(const struct memory_holder *holder, double from_share, double to_share);
