/* Measures the node once, as it is now, without a recording. */
#pragma once

#include "query/totals.h"
#include "sampler/sampler.h"

struct one_shot {
    struct sampler_setup setup;
    struct sampler *sampler;
    struct totals totals;
};

/* `settings` must outlive it. Change `setup` between this and one_shot_take if need be. */
void one_shot_init(struct one_shot *shot, const char *root, struct collector_settings settings);
/* The result belongs to the shot. */
const struct snapshot *one_shot_take(struct one_shot *shot);
void one_shot_free(struct one_shot *shot);
