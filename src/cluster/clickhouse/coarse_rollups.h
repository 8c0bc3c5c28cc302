/* Has the server renew the coarse rollups of stale hours. Queries are right without that, and only
 * slower. */
#pragma once

#include "cluster/clickhouse/schema.h"

/* The hours that this process has marked. With `of_all`, also any other but the present one. */
enum clickhouse_status coarse_rollups_renew(struct clickhouse *client, const struct schema *schema,
                                            bool of_all, struct error *why);
/* An agent's share: its host's hours that are over, and then some that other writers have left, as
 * when a node has died. It starts nothing new after the deadline. */
enum clickhouse_status coarse_rollups_renew_due(struct clickhouse *client,
                                                const struct schema *schema, const char *host,
                                                int64_t deadline_ns, struct error *why);
