/* A summary, for reading in a terminal or a job's output. */
#pragma once

#include "base/buffer.h"
#include "base/json.h"

enum summary_detail {
    SUMMARY_BRIEF, /* leaves out what is unavailable on most machines */
    SUMMARY_FULL,
};

void summary_text_write(struct buffer *out, const json_t *summary, enum summary_detail detail);
/* Names what was recorded, such as "Job 12 (train) on n1". */
void summary_text_write_subject(struct buffer *out, const json_t *summary);
