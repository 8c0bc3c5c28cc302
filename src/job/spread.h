/* How a figure is spread over a job's nodes, or over an array's tasks. */
#pragma once

#include "job/job_set.h"

struct spread {
    double least, median, most;         /* NaN if none has the figure */
    const char *least_name, *most_name; /* of the node or the task */
};

/* A figure that levels have is taken from the judged level. */
struct spread spread_over_nodes(job_part_list parts, enum figure_id id);
struct spread spread_over_tasks(const struct job_set *array, enum figure_id id);
