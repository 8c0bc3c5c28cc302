/* Measures with a line for each GPU, whose keys are its host and its number. They are not by UUID,
 * since a GPU that is lost when its agent starts has none. */
#pragma once

#include "config/measure.h"

/* The mean of the term, which it borrows. It is not freed. */
struct measure gpu_measure_of(struct selection *term);
/* The share of the time in which each GPU answered. */
struct measure gpu_measure_up(void);
