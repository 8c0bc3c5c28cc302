/* What `jobvitals doctor` has found, for people. */
#pragma once

#include "base/buffer.h"
#include "base/json.h"

void checkup_text_write(struct buffer *out, const json_t *checkup);
