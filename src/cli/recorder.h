/* A sampler, the file that it writes, and its running totals: the core of run, record and jobstats.
 * Trouble with the file is a warning, and sampling goes on without it. */
#pragma once

#include "cli/cli.h"
#include "cli/profiling.h"
#include "insight/analysis.h"
#include "recording/writer.h"
#include "sampler/marks.h"
#include "sampler/sampler.h"
#include "sampler/watch.h"

#define RECORDER_SHORT_OPTIONS "i:o:q"
#define RECORDER_LONG_OPTIONS                                                                      \
    {"interval", required_argument, NULL, 'i'}, {"output", required_argument, NULL, 'o'},          \
        {"levels", required_argument, NULL, 'L'}, {"quiet", no_argument, NULL, 'q'},               \
        {"counters", no_argument, NULL, 'H'}, {"config", required_argument, NULL, 'C'},            \
        PROFILING_LONG_OPTIONS,                                                                    \
    {                                                                                              \
        "help", no_argument, NULL, 'h'                                                             \
    }
#define RECORDER_HELP                                                                              \
    "  -i, --interval SECONDS  time between samples, from 0.01 (default 1)\n"                      \
    "  -o, --output FILE       the recording (default: a new jobvitals-DATE-TIME.jvr);\n"          \
    "                          %j is the Slurm job, %N the node and %t the task\n"                 \
    "      --levels user       also record all your processes on this node\n"                      \
    "      --counters          also count instructions, cache hits and memory "                    \
    "traffic\n" PROFILING_HELP                                                                     \
    "      --config DIR        a further folder with a collectors.yaml or findings.yaml\n"         \
    "  -q, --quiet             print no summary\n"

struct recorder {
    struct collect_env env;
    const char *output; /* NULL for a new file with a name of our own */
    const char *config;
    bool quiet, counters;
    struct profile_options profile; /* if `env.profiles` */

    char *path;
    struct sampler *sampler;
    struct writer *writer;     /* NULL if the file could not be made */
    struct profiler *profiler; /* NULL unless stacks are sampled */
    struct analysis analysis;
    json_t *thresholds;
    int marks_fd;
    bool has_mark; /* it waits for the next sample */
    struct mark_request mark;
    int64_t flushed_ns;
    bool warned;
};

void recorder_init(struct recorder *recorder);
/* Takes one of RECORDER_LONG_OPTIONS, with its value in optarg. */
void recorder_take_option(struct recorder *recorder, int option);
/* Fill in `env` first. False if there is no file. */
bool recorder_open(struct recorder *recorder, enum writer_mode mode, struct error *why);
/* As sampler_wait. A mark makes a sample due. */
int recorder_wait(struct recorder *recorder, const int *fds, size_t count);
void recorder_sample(struct recorder *recorder, bool last);
/* Has the stacks up to now added to the file, unless that takes long. Ticks go on meanwhile. */
void recorder_catch_up(struct recorder *recorder);
/* Samples until the process ends. False if a signal tells us to stop first. */
bool recorder_follow(struct recorder *recorder, const struct watch *watch);
/* Call after the last sample. Takes over `end`, and returns a new summary, which names the file
 * only if all was written. */
json_t *recorder_close(struct recorder *recorder, json_t *end);
/* How long a job's end may wait for a file system. */
int64_t recorder_close_deadline_ns(void);
