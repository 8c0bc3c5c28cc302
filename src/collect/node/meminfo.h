/* The lines of /proc/meminfo, and of each NUMA node's file of that name. */
#pragma once

#include "base/text.h"

struct meminfo_line {
    struct text key;
    int64_t value;
    bool in_kib; /* else it is a count */
};

/* "Active(anon):  1234 kB" */
static inline bool meminfo_parse_line(struct text line, struct meminfo_line *out)
{
    struct text before_colon;
    if (!text_split(&line, ':', &before_colon) || !text_integer(&line, &out->value))
        return false;
    out->key = text_word(&before_colon);
    out->in_kib = text_equals(text_word(&line), "kB");
    return out->key.length;
}
