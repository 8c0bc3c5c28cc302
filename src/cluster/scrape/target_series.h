/* One target's series in one snapshot. It runs on the sampling thread. */
#pragma once

#include "cluster/scrape/claims.h"
#include "cluster/scrape/result.h"

struct target_series_setting {
    const char *instance;
    int position; /* among the targets */
    size_t max_series;
    int64_t origin_ns; /* of its clocks */
    struct claims *claims;
};

struct target_series;

/* What `setting` points to must outlive it. */
struct target_series *target_series_new(struct target_series_setting setting);
/* Finds or defines a result's series. False if the target's share of the snapshot is used up, and
 * some were left out. */
bool target_series_bind(struct target_series *target, const struct scrape_result *result,
                        struct snapshot *out);
/* Gives them their values, at each tick until the next result is bound. */
void target_series_record(struct target_series *target, const struct scrape_result *result,
                          struct snapshot *out);
void target_series_free(struct target_series *target);
