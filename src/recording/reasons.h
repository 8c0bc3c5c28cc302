/* Reasons as JSON holds them: an object of sentences, and beside it an object of their codes.
 * A `holder` is the object with those two members, such as a recording's metadata, one of its
 * levels, a host or a summary. It may be NULL for reading. */
#pragma once

#include <jansson.h>

#include "base/alloc.h"
#include "base/reason.h"

enum reason_group {
    REASONS_UNAVAILABLE,  /* "unavailable" and "unavailable_codes", by metric */
    REASONS_LOWER_BOUNDS, /* "lower_bounds" and "lower_bound_codes", by figure */
};

struct named_reason {
    const char *name;
    struct reason reason;
};

typedef ARRAY(struct named_reason) reason_list;

/* REASON_NONE if there is none. The detail outlives the holder. */
struct reason reasons_get(const json_t *holder, enum reason_group group, const char *name);
/* The caller frees `items`. The names belong to the holder. */
reason_list reasons_list(const json_t *holder, enum reason_group group);
bool reasons_has(const json_t *holder, enum reason_group group, const char *name);
/* REASON_NONE removes the entry. True if the holder has changed. */
bool reasons_set(json_t *holder, enum reason_group group, const char *name, struct reason reason);
/* Copies the reasons that `to` lacks. Afterwards it has both members, even if they are empty. */
void reasons_copy(json_t *to, const json_t *from, enum reason_group group);
/* Removes both members. */
void reasons_drop(json_t *holder, enum reason_group group);
