/* Makes and migrates the database, and keeps it within its retention. */
#pragma once

#include "cluster/clickhouse/client.h"
#include "cluster/clickhouse/schema_settings.h"

/* Any number of writers may call it at once, and again after a failure. An old server forgets
 * expired days only then, so call it now and again. */
bool schema_prepare(struct clickhouse *client, const struct schema_choices *choices,
                    struct schema *out, struct error *why);
/* Call it once every job has its totals. */
enum clickhouse_status schema_note_jobs_migrated(struct clickhouse *client, struct schema *schema,
                                                 struct error *why);
/* For a reader, who changes nothing: fails unless the tables are those of this release. */
bool schema_check(struct clickhouse *client, struct error *why);
