/* The HTML around a report's data. */
#pragma once

#include "base/buffer.h"
#include "base/json.h"
#include "base/output_file.h"

extern const struct output_kind report_page_kind;

/* For between tags, or in an attribute's double quotes. */
void report_page_escape(struct buffer *out, const char *text);
/* `plain` is shown where scripts are off. */
void report_page_write(struct buffer *out, const char *title, const char *plain,
                       const json_t *model);
