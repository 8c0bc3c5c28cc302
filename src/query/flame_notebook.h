/* Tells a notebook's own frames from those of the kernel that runs it. */
#pragma once

#include <stdbool.h>

enum frame_owner {
    FRAME_OF_LIBRARY,
    FRAME_OF_KERNEL,
    FRAME_OF_CELL,
};

enum frame_owner flame_notebook_owner(const char *function, const char *file);
enum frame_owner flame_notebook_r_owner(const char *function);
