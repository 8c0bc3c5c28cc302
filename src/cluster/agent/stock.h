/* The agent's own recordings in a host's folder. Other files are none of its business. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/alloc.h"

struct stocked_file {
    char *name;
    int64_t bytes, written_ns; /* on the wall clock */
    bool is_open;              /* for the caller to fill in */
};

typedef ARRAY(struct stocked_file) stock;

/* The one that was written to longest ago comes first. */
stock stock_take(const char *folder);
void stock_free(stock *files);
