/* Which file's code one process has at each address. */
#pragma once

#include "profile/native/modules.h"

/* Sorted, and without overlaps. It holds the modules. Zero is a valid empty one. */
typedef ARRAY(struct mapping) address_space;

/* Replaces whatever was there; the kernel does not report unmapping. `mapping.module` is ignored.
 */
void address_space_map(address_space *space, struct modules *modules, struct mapping mapping,
                       struct file_identity file);
const struct mapping *address_space_find(const address_space *space, uint64_t address);
address_space address_space_copy(const address_space *space);
/* From /proc. Empty if the process is gone, or not ours to read. */
address_space address_space_read(struct modules *modules, pid_t pid, int64_t time_ns);
void address_space_free(address_space *space);
