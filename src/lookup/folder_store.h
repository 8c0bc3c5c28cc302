/* The jobs of a folder of recordings, such as an agent's, read without a server. */
#pragma once

#include "lookup/job_store.h"

/* It finds *.jvr in the folder and in those directly below it. It follows no link, and passes over
 * what the user may not read. `thresholds` must outlive it. With `keeps_index`, it reads
 * only the files that are not as the user's index of the folder knows them. */
struct job_store *folder_store_open(const char *path, const json_t *thresholds, bool keeps_index);
