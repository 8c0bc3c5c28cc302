#include "recording/uncoded_reasons.h"

#include <fnmatch.h>

/* These describe stored data, so they stay as they are when a sentence is reworded. */
struct pattern {
    enum reason_code code;
    const char *globs[14];
};

static const struct pattern unavailable[] = {
    {REASON_GPUS_DENIED, {"no NVIDIA *permission*"}},
    {REASON_NO_GPU_FOR_JOB, {"no NVIDIA GPU is open to this job"}},
    {REASON_NO_GPU, {"no NVIDIA *"}},
    {REASON_NO_PERMISSION,
     {"*permission*", "*not permitted*", "*forbids*", "*only root*", "*closed to you*",
      "*blocked by*", "*perf_event_paranoid*", "*CAP_*"}},
    {REASON_COLLECTOR_OFF, {"it is turned off in collectors.yaml"}},
    {REASON_COUNTERS_OFF, {"hardware counters are off;*"}},
    {REASON_IO_OFF, {"I/O monitoring was turned off"}},
    {REASON_NO_HARDWARE,
     {"*has no GPU*", "*offers no*", "*lists no*", "*is listed*", "*there is no*", "*not in use*",
      "*is mounted*", "*no cpufreq*", "*only Hopper*", "*not supported*", "*does not offer*",
      "*gives no*"}},
    {REASON_FAILED, {NULL}},
};

static const struct pattern lower_bounds[] = {
    {REASON_ATTACHED, {"attached to running processes,*"}},
    {REASON_OUTSIDE_TREE, {"the tasks of srun *"}},
    {REASON_AFTER_LAST_SAMPLE, {"what * last sample *"}},
    {REASON_UNREADABLE_PROCESSES,
     {"/proc is missing *", "hidepid *", "the monitor ran out *", "the I/O of *"}},
    {REASON_SHORT_PROCESSES,
     {"processes that start *", "a process that starts *", "* ignores SIGCHLD,*",
      "a parent did not wait *"}},
    {REASON_PEAK_BETWEEN_SAMPLES, {"forks may *", "several processes may *", "the job's peak *"}},
    {REASON_TMPFS_FILES, {"* another tmpfs,*"}},
    {REASON_COUNTER_WRAPS, {"its counter can wrap *"}},
    {REASON_STOPS_EARLY, {"the recording stops *"}},
    {REASON_PART_LACKS_FIGURE, {"one of the recordings lacks it"}},
    {REASON_TIME_NOT_RECORDED, {"energy was measured *"}},
    {REASON_OTHER, {NULL}},
};

/* A table ends with the code of all other sentences. */
enum reason_code uncoded_reason_code(const char *sentence, bool is_lower_bound)
{
    const struct pattern *pattern = is_lower_bound ? lower_bounds : unavailable;
    for (; pattern->globs[0]; pattern++)
        for (const char *const *glob = pattern->globs; *glob; glob++)
            if (fnmatch(*glob, sentence, FNM_CASEFOLD) == 0)
                return pattern->code;
    return pattern->code;
}
