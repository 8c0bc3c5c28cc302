/* Waits that differ from node to node, so that a cluster does not come back all at once. */
#pragma once

#include <stdint.h>

/* From `ns` less this share of it, to `ns` and as much more. */
int64_t backoff_jitter_ns(int64_t ns, double share);
/* `first_ns` after the first failure, and twice as much after each up to `most_ns`; with jitter. */
int64_t backoff_ns(int failures, int64_t first_ns, int64_t most_ns);
