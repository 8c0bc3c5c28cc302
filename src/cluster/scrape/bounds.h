/* What one target may cost. docs/prometheus.md states these too. */
#pragma once

#include "base/number.h"
#include "recording/snapshot.h"

#define SCRAPE_MAX_TARGETS 32
#define SCRAPE_MAX_HEADER_BYTES (64 * KIB)
#define SCRAPE_MAX_BODY_BYTES (16 * MIB) /* once unpacked */
#define SCRAPE_MAX_LINE_BYTES (64 * KIB)
#define SCRAPE_MAX_LINE_LABELS 64
#define SCRAPE_MAX_LABELS (SERIES_MAX_LABELS - 1) /* of those that are kept; instance is added */
#define SCRAPE_MAX_KEY_BYTES (4 * KIB)            /* a series' name and labels */
#define SCRAPE_MAX_SERIES 20000
#define SCRAPE_MAX_KEYS_BYTES (6 * MIB) /* with the table that holds them */
/* As series come and go, a snapshot takes this many times what one scrape may bring. */
#define SCRAPE_CHURN_FACTOR 2
/* The targets share these evenly. The rest of a snapshot is left to the node's collectors. */
#define SCRAPE_MAX_SNAPSHOT_SERIES 100000
/* After a scrape, its thread rests at least this many times the CPU time that it took. */
#define SCRAPE_REST_FACTOR 9
