/* CPU time and peak memory by command name, as series of the recording. */
#pragma once

#include "collect/job/process_set.h"

#define COMMANDS_MAX_TRACKED 4096
/* So many names get series at once; later ones must be a noticeable part of the job. */
#define COMMANDS_ALWAYS_RECORDED 32
#define COMMANDS_MAX_RECORDED 256

struct commands {
    const char *level;
    struct command *by_name;
    size_t recorded;
};

void commands_add_cpu(struct commands *commands, const char *name, int64_t cpu_ns);
void commands_add_peak(struct commands *commands, const char *name, int64_t bytes);
/* Takes the sum of the `counted_bytes` under each name as a peak. */
void commands_add_memory(struct commands *commands, const struct process_set *set);
void commands_record(struct commands *commands, struct snapshot *out, int64_t level_cpu_ns,
                     int64_t level_peak_bytes);
/* A new array of those that are recorded, each with its `name`, `cpu_ns` and `peak_bytes`. */
json_t *commands_to_json(const struct commands *commands);
void commands_free(struct commands *commands);
