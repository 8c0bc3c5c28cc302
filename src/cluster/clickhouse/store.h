/* The store at scale: ClickHouse's tables. */
#pragma once

#include "cluster/clickhouse/client.h"
#include "query/store.h"

/* It sends nothing yet, and only ever reads. The client must outlast it. */
struct store *store_open_clickhouse(struct clickhouse *client);
