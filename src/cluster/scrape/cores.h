/* Gives node_exporter's CPU times the sums that our own collector records beside them. */
#pragma once

#include "cluster/scrape/result.h"
#include "collect/node/core_sums.h"

/* `sums` lasts from one of a target's results to the next. */
void cores_add_sums(struct scrape_result *result, struct core_sums *sums);
