/* The panel library as a reference page. */
#pragma once

#include "base/buffer.h"
#include "config/library.h"

/* Markdown: a heading for each group and section, and a table of its panels. */
void library_write_markdown(struct buffer *out, const struct library *library);
/* Appends text that Markdown shows as it is, in a table's cell too. */
void markdown_escape(struct buffer *out, const char *text);
