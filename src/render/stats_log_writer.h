/* Writes each sample to jobstats' logs at once, since a scheduler kills without warning. */
#pragma once

#include "base/async_file.h"
#include "base/buffer.h"
#include "query/stats_log.h"
#include "query/view.h"

struct stats_log_writer {
    struct async_file *files[STATS_LOG_KINDS];
    bool has_header[STATS_LOG_KINDS];
    struct view job, node;
};

/* A NULL path leaves that log out. A file is created with its first row, and must not exist. */
void stats_log_writer_open(struct stats_log_writer *writer, char *const paths[STATS_LOG_KINDS],
                           const struct snapshot *snapshot);
void stats_log_writer_add(struct stats_log_writer *writer, const struct snapshot *snapshot);
bool stats_log_writer_close(struct stats_log_writer *writer, int64_t deadline_ns,
                            struct error *why);
