/* A comparison as the object that `compare --json` prints. */
#pragma once

#include "insight/comparison.h"

/* A new object. */
json_t *comparison_json(const struct comparison *comparison);
