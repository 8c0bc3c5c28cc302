/* The HTML around a report's data. */
#pragma once

#include "base/buffer.h"
#include "base/json.h"

/* `plain` is shown where scripts are off. */
void report_page_write(struct buffer *out, const char *title, const char *plain,
                       const json_t *model);
