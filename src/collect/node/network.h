/* The lines of /proc/net/dev. */
#pragma once

#include "base/text.h"

/* Takes the interface's name off the line; empty for a heading. */
struct text network_take_name(struct text *line);
