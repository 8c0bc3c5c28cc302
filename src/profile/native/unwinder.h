/* Walks from a thread's sampled registers and stack to its callers.
 *
 * libdw supplies the rules of each file. Its own walker, libdwfl, would read every file again for
 * each process. */
#pragma once

#include "profile/native/targets.h"

/* Innermost first. */
struct frame_list {
    struct frame items[STACK_MAX_FRAMES];
    size_t count;
};

/* False if the list is full. */
bool frame_list_add(struct frame_list *frames, struct frame frame);
/* Adds the frames in user space. Returns whether they reach the outermost one. */
bool unwinder_walk(struct modules *modules, struct target *target, const struct ring_record *sample,
                   struct frame_list *frames);
