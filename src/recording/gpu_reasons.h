/* Why a metric is unavailable on one GPU. The metadata's `unavailable` has room for only one reason
 * for each metric, which is that of whichever GPU failed first. */
#pragma once

#include "recording/snapshot.h"

/* The member of a GPU's metadata by which its reasons refer to it. */
#define GPU_REASONS_LABEL "label"

/* The first reason stays. */
void gpu_reasons_note(struct snapshot *snapshot, const char *label, const char *metric,
                      struct reason reason);
/* A new copy of the metadata's `gpus`, in which each GPU that has reasons is their holder; see
 * reasons.h. NULL if the metadata has no such list. */
json_t *gpu_reasons_attach(const json_t *meta);
