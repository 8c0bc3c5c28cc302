/* One look at the node as it is now: the core of metrics and doctor. */
#pragma once

#include "cli/cli.h"
#include "query/totals.h"
#include "sampler/sampler.h"

#define LOOK_HELP                                                                                  \
    "      --root DIR    read DIR/proc and DIR/sys instead of this machine's\n"                    \
    "      --config DIR  a further folder with a collectors.yaml\n"

struct look {
    struct collect_env env;
    struct sampler *sampler;
    struct totals totals;
};

/* Checks the value of --root, which it may shorten. */
const char *look_parse_root(char *text);
/* `settings` must outlive it. Change `env` between this and look_take if need be. */
void look_init(struct look *look, const char *root, struct collector_settings settings);
/* The result belongs to the look. */
const struct snapshot *look_take(struct look *look);
void look_free(struct look *look);
