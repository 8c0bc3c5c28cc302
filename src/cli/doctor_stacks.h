/* doctor's rows on the two stack samplers. */
#pragma once

#include <sys/types.h>

#include "base/json.h"

/* `patient` is a child of ours that stands in for a job. */
void doctor_examine_stacks(json_t *sources, pid_t patient);
