/* Who records each of this node's metrics, so that none is counted twice. A claim is on a metric's
 * name, and for a GPU's on that device. */
#pragma once

#include "base/buffer.h"
#include "base/intern.h"
#include "recording/snapshot.h"

/* Other owners are targets, by their place. */
#define CLAIM_NATIVE (-1)
#define CLAIM_FREE (-2)

/* Of one snapshot. Zero is valid. */
struct claims {
    struct intern keys;
    ARRAY(int) owners;    /* by key */
    ARRAY(bool) is_noted; /* by series */
    struct buffer scratch;
};

/* Call while only the collectors' series are present. What they have once measured stays theirs. */
void claims_note_native(struct claims *claims, const struct snapshot *snapshot);
bool claims_is_open(struct claims *claims, const char *name, const char *const *labels, int target);
/* Returns the claim, which is free if it is new. */
uint32_t claims_add(struct claims *claims, const char *name, const char *const *labels);
/* Whether the target has it, or could take it now. */
bool claims_take(struct claims *claims, uint32_t claim, int target);
/* Lets another target stand in for one that is down. */
void claims_release(struct claims *claims, int target);
void claims_free(struct claims *claims);
