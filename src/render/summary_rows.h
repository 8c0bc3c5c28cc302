/* What the files that write a summary's rows have in common. */
#pragma once

#include <math.h>

#include "base/buffer.h"
#include "base/humanize.h"
#include "base/json.h"

static inline void begin_row(struct buffer *out, const char *label)
{
    buffer_printf(out, "\n  %-11s ", label);
}

static inline const char *bound_of(const json_t *level, const char *key)
{
    return json_object_get(json_object_get(level, "lower_bounds"), key) ? "at least " : "";
}

static inline struct phrase bytes_at(const json_t *object, const char *key)
{
    return humanize_bytes(json_number_at(object, key));
}

static inline bool has(const json_t *object, const char *key)
{
    return !isnan(json_number_at(object, key));
}

void summary_rows_phases(struct buffer *out, const json_t *phases);
/* Nothing unless `profile` is an object. */
void summary_rows_profile(struct buffer *out, const json_t *profile);
/* A kind of stacks, in words. */
const char *summary_name_kind(const char *kind);
void summary_rows_nodes(struct buffer *out, const json_t *summary);
/* The verdict, the findings and the next run's request. */
void summary_rows_advice(struct buffer *out, const json_t *summary);
void summary_rows_gpus(struct buffer *out, const json_t *gpus);
void summary_rows_energy(struct buffer *out, const json_t *summary);
void summary_rows_counters(struct buffer *out, const char *label, const json_t *level);
