/* A comparison of two runs, for people. */
#pragma once

#include "base/buffer.h"
#include "base/json.h"

void comparison_text_write(struct buffer *out, const json_t *comparison);
