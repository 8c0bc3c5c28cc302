/* What run, record, jobstats and notebooks add to the engine: their options and configuration, and
 * the summary that they gather while it samples. */
#pragma once

#include "cli/cli.h"
#include "cli/profiling.h"
#include "insight/analysis.h"
#include "sampler/engine.h"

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
    struct engine engine;
    const char *output; /* NULL for a new file with a name of our own */
    const char *config;
    bool quiet, counters;

    struct analysis analysis;
    json_t *thresholds;
};

/* The recorder must not move afterwards. */
void recorder_init(struct recorder *recorder);
/* Takes one of RECORDER_LONG_OPTIONS, with its value in optarg. */
void recorder_take_option(struct recorder *recorder, int option);
/* Starts the engine, whose job must have been chosen. False if there is no file. */
bool recorder_open(struct recorder *recorder, enum writer_mode mode, struct error *why);
/* The engine's on_sample, for a command that replaces it with one that does more. */
void recorder_add_sample(void *recorder);
/* Call after the last sample. Takes over `end`, and returns a new summary, which names the file
 * only if all was written. */
json_t *recorder_close(struct recorder *recorder, json_t *end);
