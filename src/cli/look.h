/* One look at the node as it is now: the core of metrics and doctor. */
#pragma once

#include "cli/cli.h"
#include "query/totals.h"
#include "sampler/sampler.h"

struct look {
    struct collect_env env;
    struct sampler *sampler;
    struct totals totals;
};

/* `settings` must outlive it. Change `env` between this and look_take if need be. */
void look_init(struct look *look, const char *root, struct collector_settings settings);
/* The result belongs to the look. */
const struct snapshot *look_take(struct look *look);
void look_free(struct look *look);
