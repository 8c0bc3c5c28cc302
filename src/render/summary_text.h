/* A summary, for reading in a terminal or a job's output. */
#pragma once

#include "base/buffer.h"
#include "insight/summary.h"

enum summary_detail {
    SUMMARY_BRIEF, /* leaves out what is unavailable on most machines */
    SUMMARY_FULL,
};

void summary_text_write(struct buffer *out, const struct summary *summary,
                        enum summary_detail detail);
/* Names what was recorded, such as "Job 12 (train) on n1". */
void summary_text_write_subject(struct buffer *out, const struct summary *summary);
/* The same from a recording's metadata. */
void summary_text_write_subject_of(struct buffer *out, const json_t *meta);
