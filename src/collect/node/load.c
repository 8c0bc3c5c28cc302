/* The load averages, and how many files are open. */
#include <math.h>

#include "collect/collector.h"

static void put_open_files(struct tick *tick)
{
    int64_t allocated, unused, most;
    struct error ignored;
    if (!collect_read(tick, "/proc/sys/fs/file-nr", NULL, &ignored))
        return;
    struct text rest = buffer_text(&tick->scratch);
    if (text_integer(&rest, &allocated) && text_integer(&rest, &unused) &&
        text_integer(&rest, &most)) {
        snapshot_put(tick->out, METRIC_NODE_OPEN_FILES, NULL, allocated);
        snapshot_put(tick->out, METRIC_NODE_OPEN_FILES_MAX, NULL, most);
    }
}

static bool sample_load(void *state, struct tick *tick, struct error *why)
{
    (void)state;
    static const enum metric_id loads[] = {METRIC_NODE_LOAD1, METRIC_NODE_LOAD5,
                                           METRIC_NODE_LOAD15};
    put_open_files(tick);
    if (!collect_read(tick, "/proc/loadavg", NULL, why))
        return false;
    char *at = tick->scratch.bytes, *end;
    for (size_t i = 0; i < COUNT_OF(loads); i++, at = end) {
        double load = strtod(at, &end);
        if (end == at || !isfinite(load))
            return error_set(why, "/proc/loadavg does not start with three numbers");
        snapshot_put(tick->out, loads[i], NULL, llround(load / metric_catalogue[loads[i]].scale));
    }
    return true;
}

const struct collector load_collector = {
    .name = "load",
    .about = "load averages and open files",
    .headline_metrics = METRICS(METRIC_NODE_LOAD1),
    .sample = sample_load,
};
