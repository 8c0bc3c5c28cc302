/* Gives node_exporter's CPU times the sums that our own collector records beside them. */
#pragma once

#include "cluster/scrape/harvest.h"
#include "collect/node/core_sums.h"

/* `sums` lasts from one of a target's harvests to the next. */
void cores_add_sums(struct harvest *harvest, struct core_sums *sums);
