/* Sends finished recordings to ClickHouse, and tries again for a while if the server is away. */
#pragma once

#include "base/json.h"
#include "cluster/clickhouse/schema.h"
#include "cluster/say.h"

enum upload_status {
    UPLOAD_WHOLE,   /* all that the file holds, even if it is damaged */
    UPLOAD_PARTIAL, /* the database could not keep some of the points */
    UPLOAD_FAILED,  /* the file cannot be read, or the server refuses its rows */
};

/* A file's position is that among the paths. */
struct uploader {
    struct clickhouse *client;
    struct schema schema;
    const json_t *thresholds;
    say_function *say; /* is told of all trouble */
    string_list jobs;  /* of the files; it owns these */
    void (*progress)(size_t position, double share, uint64_t points);
    /* Is called for each file in turn, once the server has answered for all of its rows. */
    void (*finished)(size_t position, enum upload_status status, uint64_t points);
};

/* Small files share their batches, since each insert takes a server tens of milliseconds. Returns
 * how many files are finished, which is fewer than `count` only if the server is out of reach. */
size_t upload_recordings(struct uploader *uploader, const char *const *paths, size_t count);
/* After those: brings the totals of their jobs and the coarse rollups of their hours up to date,
 * and if asked all others that are behind. */
bool upload_finish(struct uploader *uploader, bool of_all);
