/* Keeps the table `job_totals`, which has each job merged and judged whole from its rows in
 * `job_files`. Writers do this, since Grafana can only read. */
#pragma once

#include "base/json.h"
#include "cluster/clickhouse/schema.h"

/* It owns none of what it points to. */
struct totals_writer {
    struct clickhouse *client;
    const struct schema *schema;
    const json_t *thresholds;
    /* An agent's. It leaves a job that runs on a host before it to that host's agent, so that the
     * nodes of a wide job do not each read all of its rows. NULL to write every job. */
    const char *host;
};

/* Writes these jobs. Afterwards the list has those that are still to be written. */
enum clickhouse_status job_totals_write(const struct totals_writer *writer, string_list *jobs,
                                        struct error *why);
/* Migrates the rows that older releases left in `jobs`, and adds to the list the jobs whose totals
 * are behind: those of one host, or all for NULL. */
enum clickhouse_status job_totals_find_stale(const struct totals_writer *writer, const char *host,
                                             string_list *jobs, struct error *why);
