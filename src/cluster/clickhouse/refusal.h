/* What a failed reply from ClickHouse, or from a proxy before it, means. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "cluster/clickhouse/request.h"

/* `options` has every member but `ca_file` filled in. `body` may be changed. */
enum clickhouse_status refusal_explain(const struct clickhouse_options *options, long http_status,
                                       struct buffer *body, struct error *why);
