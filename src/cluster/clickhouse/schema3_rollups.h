/* Makes the minutes of a database that has no coarse rollups ready to get them. */
#pragma once

#include "cluster/clickhouse/setup.h"

/* Holds the rows that are yet to be sorted. */
#define SCHEMA3_ROLLUPS "rollups_schema3"

/* Sorts this server's `rollups` by today's key if they have that of schema 3, and marks all their
 * hours as stale. It can be run again after a failure. */
bool schema3_prepare_rollups(struct setup *setup);
