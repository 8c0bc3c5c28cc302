/* What findings name from a recording's stacks, read in one pass over it. */
#pragma once

#include "job/gil_culprit.h"
#include "job/memory_holders.h"

struct profile_culprits {
    struct gil_culprit gil;
    memory_holder_list memory;
};

/* Reads the recording at `fd`, which stays the caller's. All that it returns belongs to the pool.
 */
struct profile_culprits profile_scan(int fd, bool is_notebook, double wall_seconds,
                                     struct pool *pool);
