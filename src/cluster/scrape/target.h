/* The values of --scrape and of its options. */
#pragma once

#include <stdint.h>

#include "base/alloc.h"
#include "base/error.h"

enum target_place {
    TARGET_BY_ADDRESS, /* the connection tells */
    TARGET_LOCAL,
    TARGET_REMOTE,
};

struct scrape_target {
    char *url;      /* may hold secrets, so it is for libcurl alone */
    char *instance; /* host:port, and more if an earlier target has that */
    enum target_place place;
};

typedef ARRAY(struct scrape_target) scrape_target_list;

struct scrape_options {
    int64_t interval_ns, timeout_ns;
    const char *netrc; /* a file of passwords; may be NULL */
};

/* Takes [http[s]://][USER:PASSWORD@]HOST[:PORT][/PATH][#local|#remote]. `why` never quotes it. */
bool scrape_targets_add(scrape_target_list *targets, const char *text, struct error *why);
void scrape_targets_free(scrape_target_list *targets);
