/* Two runs side by side, as the object that `compare --json` prints. */
#pragma once

#include "base/alloc.h"
#include "base/error.h"
#include "base/json.h"

struct gate {
    const char *key;
    double percent;
};

typedef ARRAY(struct gate) gate_list;

/* Says which there are, if it is no key that a gate can have. */
bool comparison_check_key(const char *key, struct error *why);
/* A new object, from two summaries. */
json_t *comparison_build(const json_t *old, const json_t *new, const gate_list *gates);
