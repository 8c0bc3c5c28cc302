/* Finds the hosts whose GPUs are lost or have memory errors, whether or not a job uses them. */
#pragma once

#include "insight/problem.h"
#include "query/store.h"

#define GPU_LOST_ID "gpu-lost"
#define GPU_ECC_ID "gpu-ecc-errors"

/* Adds one problem of each kind for a host, which names all of its GPUs that have it. `unsure` gets
 * the hosts with a GPU that is lost now, but for which the store shows that for too short a time.
 */
bool gpu_faults_find(struct problems *out, string_list *unsure, struct store *store,
                     struct problem_times times, struct error *why);
