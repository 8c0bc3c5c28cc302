#include "collect/job/recent_pids.h"

#include <time.h>

#include "base/file.h"

void recent_pids_advance(struct recent_pids *recent, struct buffer *scratch)
{
    int64_t last_pid = 0;
    /* Not from loadavg, which LXCFS makes up. */
    if (file_read(scratch, "/proc/sys/kernel/ns_last_pid"))
        text_integer(&(struct text){scratch->bytes, scratch->length}, &last_pid);
    *recent = (struct recent_pids){{last_pid, recent->last_pids[0], recent->last_pids[1]}};
}

bool recent_pids_list(const struct recent_pids *recent, int64_t most, pid_list *out)
{
    const int64_t *last = recent->last_pids;
    if (!last[2] || last[1] < last[2] || last[0] < last[1] || last[0] - last[2] > most)
        return false;
    /* A thread has no clock of this kind. */
    clockid_t clock;
    for (int64_t pid = last[2] + 1; pid <= last[0]; pid++)
        if (clock_getcpuclockid((pid_t)pid, &clock) == 0)
            *ARRAY_ADD(*out) = (pid_t)pid;
    return true;
}
