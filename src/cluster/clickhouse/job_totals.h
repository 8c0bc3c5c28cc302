/* Keeps the table `job_totals`, which has each job merged and judged whole from its rows in
 * `job_files`. Writers do this, since Grafana can only read. */
#pragma once

#include "base/json.h"
#include "cluster/clickhouse/schema.h"
#include "cluster/say.h"

/* It owns none of what it points to. */
struct totals_writer {
    struct clickhouse *client;
    struct schema *schema;
    const json_t *thresholds;
    say_function *say; /* is told of each job that is left out, which `left_out` counts */
    /* An agent's. It leaves a job that runs on a host before it to that host's agent, so that the
     * nodes of a wide job do not each read all of its rows. NULL to write every job. */
    const char *host;
    size_t left_out;
};

/* Writes these jobs. Afterwards the list has those that are still to be written. To catch up is to
 * take in every job of the writer's host, or of all hosts, whose totals are behind. That is done
 * anyway until the jobs of an older schema are migrated. */
enum clickhouse_status job_totals_write(struct totals_writer *writer, string_list *jobs,
                                        bool catches_up, struct error *why);
