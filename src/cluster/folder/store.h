/* The store that needs no server: a folder of recordings. */
#pragma once

#include "query/store.h"

/* It finds *.jvr in the folder and in those directly below it, and follows their growth.
 * `thresholds` are those of the jobs' findings; it keeps a reference. A caller that lists no jobs
 * gives NULL, and the store then keeps no index. NULL on failure. */
struct store *store_open_folder(const char *path, json_t *thresholds, struct error *why);
