/* Which kinds of wait are for storage, and what moving data costs. The collector and the rules must
 * agree on them. */
#pragma once

#include <stdbool.h>

#include "metric/wait_kinds.h"

/* The most that copying takes the kernel, with its page faults. It is no cost of opening files, of
 * switching or of starting processes. */
#define SECONDS_OF_BYTE 1e-9

static inline bool wait_kind_is_storage(enum wait_kind kind)
{
    return kind == WAIT_storage || kind == WAIT_sync || kind == WAIT_files || kind == WAIT_page;
}
