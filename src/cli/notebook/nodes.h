/* Has the other nodes of a notebook's job recorded, with the same cells. */
#pragma once

#include "cli/recorder.h"

/* Call before any thread exists. It warns if the job has other nodes that cannot be recorded. */
void notebook_nodes_open(struct recorder *recorder);
/* Call at the first sample. Returns a new object: the path that each node's recording will have. */
json_t *notebook_nodes_start(struct recorder *recorder);
/* `cell` is the kernel's description of it. */
void notebook_nodes_pass_edge(struct recorder *recorder, const json_t *cell, enum cell_edge edge);
