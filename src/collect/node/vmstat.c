/* Page faults, swapping and reclaim, from /proc/vmstat. */
#include "collect/collector.h"

static const char *const wanted[] = {"compact_stall",
                                     "numa_pages_migrated",
                                     "oom_kill",
                                     "pgfault",
                                     "pgmajfault",
                                     "pgpgin",
                                     "pgpgout",
                                     "pgscan_direct",
                                     "pswpin",
                                     "pswpout",
                                     "thp_fault_alloc",
                                     "thp_fault_fallback",
                                     NULL};

static bool sample_vmstat(void *state, struct tick *tick, struct error *why)
{
    (void)state;
    if (!collect_read(tick, "/proc/vmstat", NULL, why))
        return false;
    struct text lines = buffer_text(&tick->scratch);
    for (struct text line; text_split(&lines, '\n', &line);) {
        struct text name = text_word(&line);
        int64_t count;
        if (text_is_among(name, wanted) && text_integer(&line, &count))
            snapshot_put_member(tick->out, METRIC_VMSTAT, name, NULL, count);
    }
    return true;
}

const struct collector vmstat_collector = {
    .name = "vmstat",
    .about = "page faults, swapping and OOM kills",
    .headline_metrics = METRICS(METRIC_VMSTAT),
    .sample = sample_vmstat,
};
