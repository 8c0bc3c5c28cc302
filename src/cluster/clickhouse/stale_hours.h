/* The table `stale_hours`: for which hosts and hours the coarse rollups are behind the minutes.
 *
 * A writer adds a mark after it has sent minutes. Whoever has then renewed the coarse rollups adds
 * the opposite of the marks that were there before it began. So an hour is stale while the marks of
 * any token do not add up to 0, and the server's merges remove the rest. Each mark has a new token,
 * so that it cannot be cancelled by two writers who renewed the hour at the same time. */
#pragma once

#include <stdint.h>

/* A mark with this token stays until its hour is overdue. */
#define STALE_TOKEN_OF_UPGRADE 0

/* Its upper half is the same throughout this process. */
uint64_t stale_hours_new_token(void);
uint32_t stale_hours_writer(void);
