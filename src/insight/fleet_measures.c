#include "insight/fleet_measures.h"

static struct measure measure_of(struct selection *term, struct selection *divisor,
                                 enum fleet_detail detail)
{
    static char *by[] = {"host", "gpu", "uuid"};
    return (struct measure){.label = "",
                            .terms = {.items = term, .count = 1},
                            .divisors = {.items = divisor, .count = divisor != NULL},
                            .by = {.items = by, .count = detail},
                            .across = divisor ? ACROSS_SUM : ACROSS_MEAN,
                            .scale = 1};
}

struct measure fleet_cpu_utilization(void)
{
    static char *resting[] = {"idle", "iowait"};
    static struct label_filter works = {
        "mode", {.items = resting, .count = COUNT_OF(resting)}, true};
    static struct selection busy = {
        "node_cpu_mode_seconds_total:rate", {.items = &works, .count = 1}, 1};
    static struct selection all = {.metric = "node_cpu_mode_seconds_total:rate", .weight = 1};
    return measure_of(&busy, &all, FLEET_BY_HOST);
}

struct measure fleet_memory_utilization(void)
{
    static struct selection available = {.metric = "node_memory_MemAvailable_bytes", .weight = -1};
    static struct selection all = {.metric = "node_memory_MemTotal_bytes", .weight = 1};
    struct measure measure = measure_of(&available, &all, FLEET_BY_HOST);
    measure.offset = 1;
    return measure;
}

struct measure fleet_gpu_utilization(enum fleet_detail detail)
{
    static struct selection term = {.metric = "gpu_utilization_ratio", .weight = 1};
    return measure_of(&term, NULL, detail);
}

struct measure fleet_gpu_sm_activity(enum fleet_detail detail)
{
    static struct selection term = {.metric = "gpu_sm_activity_ratio", .weight = 1};
    return measure_of(&term, NULL, detail);
}
