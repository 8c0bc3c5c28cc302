/* Has a server drop the days that have expired: by TTL, or on an old one by hand. */
#pragma once

#include "cluster/clickhouse/setup.h"

/* Also notes the retention that is then in force in `setup->schema`. */
bool retention_apply(struct setup *setup, enum retention retention,
                     const struct schema_choices *choices);
