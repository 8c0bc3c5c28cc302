/* NVIDIA's dcgm-exporter, which repeats a GPU's values for each MIG instance, pod and job on it. */
#pragma once

#include "cluster/scrape/mapping.h"

#define DCGM_INSTANCE_PREFIX "MIG-"

/* The devices of one scrape. Zero is valid. */
struct dcgm {
    struct intern uuids;
    ARRAY(struct dcgm_device) devices; /* by UUID */
};

bool dcgm_owns(const struct scraped *sample);
/* `row` may be NULL. */
bool dcgm_add(struct dcgm *dcgm, struct scrape_result *result, struct scraped sample,
              const struct mapping *row, struct error *why);
/* Adds what has been gathered for each device, and frees it. */
void dcgm_finish(struct dcgm *dcgm, struct scrape_result *result);
