/* One target's series in one snapshot. It runs on the tick's thread. */
#pragma once

#include "cluster/scrape/claims.h"
#include "cluster/scrape/harvest.h"

struct lane_setting {
    const char *instance;
    int target; /* its place among the targets */
    size_t max_series;
    int64_t origin_ns; /* of its clocks */
    struct claims *claims;
};

struct lane;

/* What `setting` points to must outlive it. */
struct lane *lane_new(struct lane_setting setting);
/* Finds or defines a harvest's series. False if the target's share of the snapshot is used up, and
 * some were left out. */
bool lane_bind(struct lane *lane, const struct harvest *harvest, struct snapshot *out);
/* Gives them their values, at each tick until the next harvest is bound. */
void lane_record(struct lane *lane, const struct harvest *harvest, struct snapshot *out);
void lane_free(struct lane *lane);
