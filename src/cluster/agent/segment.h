/* One file of a sampler that outlasts its files. It has only the series that have a value in it. */
#pragma once

#include "base/async_file.h"
#include "cluster/agent/taken_seconds.h"
#include "recording/series_copier.h"
#include "recording/writer.h"

struct segment {
    char *name;
    struct writer *writer;
    bool continues; /* its first sample is the last one of the file before */
    bool job_ended;
    uint64_t samples;
    int64_t origin_us; /* in the source's time: a node's first sample here, or a job's start */
    int64_t opened_ns;
    int64_t owner_uid;  /* who is to be let in, or 0; under the folder's lock */
    int64_t reader_uid; /* who was; the folder's thread's own */

    const struct taken_seconds *taken;
    json_t *taken_at_start; /* may be NULL */
    struct snapshot copy;
    struct series_copier copier;
    unsigned source_revision;
};

/* Takes over the name. The file is made by that thread. */
struct segment *segment_open(struct async_thread *thread, const char *folder, char *name,
                             bool continues, const struct taken_seconds *taken);
void segment_add(struct segment *segment, const struct snapshot *source);
/* Frees it. `rest` gets what could not be written yet. False if anything was lost. */
bool segment_close(struct segment *segment, int64_t deadline_ns, struct file_rest *rest,
                   struct error *why);
