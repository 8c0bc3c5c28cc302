/* What users may choose for a database, and what a writer must know of it. */
#pragma once

#include "base/clock.h"
#include "base/number.h"
#include "cluster/clickhouse/client.h"
#include "cluster/clickhouse/tables.h"

#define RETENTION_FOREVER (-1)
#define RETENTION_MAX_DAYS 10000

/* What the user asks for. Zero leaves things as they are. */
struct schema_choices {
    int retention_days[RETENTIONS];
    bool defers;                       /* to a retention that the database has been given */
    const char *cluster;               /* of remote_servers, to shard new tables over */
    ARRAY(struct clickhouse *) shards; /* its other servers, which get the same */
};

/* What a writer must know of the database. */
struct schema {
    bool is_modern;        /* it has codecs and TTL */
    bool has_many_writers; /* so the server is to gather their inserts; the writer sets it */
    bool has_old_jobs;     /* it may have jobs of an older schema, which lack their totals */
    int retention_days[RETENTIONS]; /* above 0, or RETENTION_FOREVER */
    int64_t clock_lead_s;           /* of the server's wall clock over our monotonic one */
};

/* The first second that the database keeps today. That is by the server's clock, since one node
 * with a wrong date must not expire everybody's data. */
static inline int64_t schema_kept_from_s(const struct schema *schema, enum retention retention)
{
    int days = retention == KEPT_FOR_GOOD ? 0 : schema->retention_days[retention];
    int64_t today = (clock_now_ns() / NS_PER_SECOND + schema->clock_lead_s) / SECONDS_PER_DAY;
    return days > 0 ? at_least_zero(today - days) * SECONDS_PER_DAY : 0;
}
