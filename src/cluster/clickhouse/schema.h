/* Makes and migrates the database, and keeps it within its retention. */
#pragma once

#include "base/alloc.h"
#include "cluster/clickhouse/client.h"
#include "cluster/clickhouse/tables.h"

#define RETENTION_FOREVER (-1)
#define RETENTION_MAX_DAYS 10000

/* What the user asks for. Zero leaves things as they are. */
struct schema_wishes {
    int retention_days[RETENTIONS];
    bool yields;                       /* to a retention that the database has been given */
    const char *cluster;               /* of remote_servers, to shard new tables over */
    ARRAY(struct clickhouse *) shards; /* its other servers, which get the same */
};

/* What a writer must know of the database. */
struct schema {
    bool is_modern;                 /* it has codecs and TTL */
    bool was_migrated;              /* just now, so its older jobs still lack their totals */
    int retention_days[RETENTIONS]; /* above 0, or RETENTION_FOREVER */
    int64_t clock_lead_s;           /* of the server's wall clock over our monotonic one */
};

/* Any number of writers may call it at once, and again after a failure. An old server forgets
 * expired days only then, so call it now and again. */
bool schema_prepare(struct clickhouse *client, const struct schema_wishes *wishes,
                    struct schema *out, struct error *why);
/* For a reader, who changes nothing: fails unless the tables are those of this release. */
bool schema_check(struct clickhouse *client, struct error *why);
/* The first second that the database keeps today. That is by the server's clock, since one node
 * with a wrong date must not expire everybody's data. */
int64_t schema_kept_from_s(const struct schema *schema, enum retention retention);
/* For clickhouse_insert: they make its success mean that the rows are stored. */
const char *schema_insert_settings(const struct schema *schema);
