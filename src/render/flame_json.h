/* A flame as the model that the browser draws. web/src/flame-model.ts has the types. */
#pragma once

#include "query/flame.h"

/* A new object, of about `most_bytes` at most: spans are joined, and the rarest calls merged, until
 * it fits. With `has_timeline` false, all spans are one. Null for a flame without a profile. */
json_t *flame_json(const struct flame *flame, enum flame_kind chosen, bool has_timeline,
                   size_t most_bytes);
