/* Samples native call stacks with perf_event_open, and unwinds and names them as they arrive.
 *
 * It exists only in builds that define JOBVITALS_HAS_NATIVE_PROFILER. Use it from one thread, which
 * must outlive the handle. It reads the targets' files, so it can block on their file systems.
 *
 * Except node-wide, a thread's first sample on a CPU comes after a whole period of its time there,
 * so threads shorter than that are hardly seen; nor is time in the kernel. */
#pragma once

#include "base/error.h"
#include "kernel/proc_parse.h"
#include "profile/stack.h"

#define NATIVE_DEFAULT_FREQUENCY_HZ 99
#define NATIVE_MAX_FREQUENCY_HZ 10000
#define NATIVE_DEFAULT_STACK_BYTES 16384
#define NATIVE_MAX_STACK_BYTES 65536

enum native_target {
    /* `pids` from their next exec, and all that they start. */
    NATIVE_FROM_EXEC,
    /* `pids`, their descendants, and all that they start. Each thread that exists now takes one
     * descriptor for each CPU; those that RLIMIT_NOFILE has no room for are left out. */
    NATIVE_RUNNING,
    /* Everything, or everything in `cgroup`, with kernel frames. It needs privilege. */
    NATIVE_NODE,
};

/* Zero stands for each default. Nothing in it need outlive native_open. */
struct native_options {
    enum native_target target;
    pid_list pids;
    pid_list excluded;  /* never reported, nor searched for descendants */
    const char *cgroup; /* a directory of cgroup v2, or of v1's perf_event hierarchy */
    int frequency_hz;
    int stack_bytes;             /* how much of each stack the kernel copies */
    const char *debug_directory; /* in place of /usr/lib/debug */
    struct job_namer job_namer;  /* its context must outlive the handle */
};

struct native_counts {
    uint64_t stacks, truncated_stacks;
    uint64_t lost_samples;   /* to a full ring; the kernel counts its other records among them */
    size_t left_out_threads; /* for lack of descriptors or of permission */
    size_t ring_bytes;       /* for each CPU */
    size_t processes, files, cached_bytes; /* what is held now; the last is an estimate */
};

struct native;

/* NULL on failure. */
struct native *native_open(const struct native_options *options, struct error *why);
/* Polls as readable, once, each time a quarter of a ring has filled. So drain on a timer too, and
 * after the target has ended. */
int native_fd(const struct native *native);
/* Delivers what has been sampled so far, in order of time. It does not wait for more. */
void native_drain(struct native *native, stack_sink *sink, void *context);
/* Samples those of `pids` that are not sampled yet, as NATIVE_RUNNING does. Drain first. */
void native_adopt(struct native *native, pid_list pids);
/* Drops the samples of this process, but not those of its children. */
void native_exclude(struct native *native, pid_t pid);
struct native_counts native_counts(const struct native *native);
void native_close(struct native *native);
