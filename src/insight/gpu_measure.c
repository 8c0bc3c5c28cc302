#include "insight/gpu_measure.h"

struct measure gpu_measure_of(struct selection *term)
{
    static char *by[] = {"host", "gpu"};
    return (struct measure){.label = "",
                            .terms = {.items = term, .count = 1},
                            .by = {.items = by, .count = COUNT_OF(by)},
                            .across = ACROSS_MEAN,
                            .scale = 1};
}

struct measure gpu_measure_up(void)
{
    static struct selection up = {.metric = "gpu_up", .weight = 1};
    return gpu_measure_of(&up);
}
