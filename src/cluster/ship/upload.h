/* Sends one finished recording to ClickHouse, and tries again for a while if the server is away. */
#pragma once

#include "base/json.h"
#include "cluster/clickhouse/schema.h"
#include "cluster/say.h"

struct uploader {
    struct clickhouse *client;
    struct schema schema;
    const json_t *thresholds;
    say_function *say;                               /* is told of all trouble */
    string_list jobs;                                /* of the files so far; it owns these */
    void (*progress)(double share, uint64_t points); /* is called after each batch */
};

enum upload_status {
    UPLOAD_WHOLE,    /* all that the file holds, even if it is damaged */
    UPLOAD_PARTIAL,  /* the database could not keep some of the points */
    UPLOAD_FAILED,   /* the file cannot be read, or the server refuses its rows */
    UPLOAD_NO_SERVER /* so other files would fail too */
};

enum upload_status upload_recording(struct uploader *uploader, const char *path, uint64_t *points);
/* After the last file: writes the totals of their jobs and, if asked, of all that are behind. */
bool upload_totals(struct uploader *uploader, bool of_all);
