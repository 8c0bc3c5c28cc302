/* What run, record, jobstats and notebooks add to the engine: their configuration, and the
 * summary that they gather while it samples. */
#pragma once

#include "cli/cli.h"
#include "job/file.h"
#include "lookup/history_writer.h"
#include "nodes/other_nodes.h"
#include "query/own_code.h"
#include "sampler/engine.h"

struct recorder {
    struct engine engine;
    const char *output; /* NULL for a new file with a name of our own */
    const char *config;
    bool quiet, counters;
    struct own_code own_code;
    bool keeps_history; /* true at first */
    /* Set on a job's other nodes: where the first node writes this recording. That one notes the
     * whole job at its end, so the notes from here count only if the job is killed. */
    const char *path_on_first_node;

    /* A command that opens these has them recorded: from the start if it measures the whole job,
     * and else once its processes call the scheduler's launcher. */
    struct other_nodes other_nodes;
    bool has_seen_launcher;

    struct job_scan scan;
    json_t *thresholds;
    struct history_writer history;
};

/* The recorder must not move afterwards. */
void recorder_init(struct recorder *recorder);
/* Starts the engine, whose job must have been chosen. False if there is no file. */
bool recorder_open(struct recorder *recorder, enum writer_mode mode, struct error *why);
/* The engine's on_sample, for a command that replaces it with one that does more. */
void recorder_add_sample(void *recorder);
/* A new object: what the job's other nodes are to record. cli/node.c reads it. */
json_t *recorder_describe_for_nodes(const struct recorder *recorder);
/* Call after the last sample. Takes over `end`, and prints the summary on standard error if asked
 * to. False unless all was written. */
bool recorder_close(struct recorder *recorder, json_t *end, bool prints_summary);
