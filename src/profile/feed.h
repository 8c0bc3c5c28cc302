/* A stack sampler's end of its socket to the tick's thread, which says where time is cut and gets
 * records back. The native sampler is a process and the Python one a thread; both may block. */
#pragma once

#include "base/error.h"
#include "collect/job_target.h"
#include "profile/tally.h"

#define PROFILE_DEFAULT_FREQUENCY_HZ 99
#define PROFILE_MAX_FREQUENCY_HZ 10000
#define PROFILE_MIN_STACK_BYTES 512
#define PROFILE_MAX_STACK_BYTES 65536

struct profile_options {
    int frequency_hz;
    bool keeps_rate; /* else Python is read less often once a phase is some seconds old */
    int stack_bytes; /* 0 for the default */
    bool is_node_wide;
    const char *cgroup; /* narrows a node-wide profile; may be NULL */
    struct job_namer job_namer;
};

struct feed_request {
    int64_t origin_ns, until_us;
    int32_t starts_phase;
    int32_t renews; /* records were lost, so their definitions must come again */
};

/* Beside the recording's own types of record, and never written to it. */
enum feed_message {
    FEED_DONE = 0xF0, /* answers a request; the first says that sampling has started */
    FEED_NOTE,        /* what is not sampled: the name of a reason's code, a space and its detail */
};

struct feed {
    int fd;
    struct tally tally;
    bool has_noted;
};

/* Waits for `other_fd`, which may be -1, or a request; true for a request. */
bool feed_wait(const struct feed *feed, int other_fd, int64_t deadline_ns);
/* False once the monitor has closed its end. */
bool feed_receive(struct feed *feed, struct feed_request *out);
/* Call once all stacks up to the request's time are in the tally. */
void feed_answer(struct feed *feed, const struct feed_request *request);
/* Only the first is sent. */
void feed_note(struct feed *feed, const struct error *why);
struct reason feed_decode_note(struct text payload);

/* The life of the native sampler's process. */
void feed_native_stacks(int fd, const char *root, const struct job_target *job,
                        const struct profile_options *options);
/* Whether native stacks of this process can be sampled. It may load libraries. */
bool feed_native_probe(pid_t pid, struct error *why);
/* Starts the Python sampler's thread, which takes over `fd`. On failure, errno says why. */
bool feed_start_python_stacks(int fd, const char *root, const struct job_target *job,
                              const struct profile_options *options);
