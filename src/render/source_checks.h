/* What `jobvitals doctor` has found, as text and as JSON. */
#pragma once

#include "base/buffer.h"
#include "base/json.h"
#include "insight/source_check.h"

void source_checks_write(struct buffer *out, const source_check_list *checks);
/* A new object. */
json_t *source_checks_json(const source_check_list *checks);
