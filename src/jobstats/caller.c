#include "jobstats/caller.h"

#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/number.h"
#include "jobstats/control_socket.h"
#include "kernel/proc_parse.h"

#define POLL_NS (2 * NS_PER_MS)
#define WAIT_FOR_JOBSTATS_NS (10 * NS_PER_SECOND)

/* A fork of the shell, or a wrapper such as nohup, may be about to become jobstats, or may not. */
#define WAIT_FOR_FORK_NS (2 * NS_PER_SECOND)

/* A shell without job control starts background commands with SIGINT ignored. The opposite proves
 * nothing: bash does not for `cd logs && jobstats &`. */
bool jobstats_is_surely_in_background(void)
{
    struct proc_stat self, parent;
    return proc_stat_read("", getpid(), &self) && proc_stat_read("", self.parent, &parent) &&
           proc_stat_ignores(&self, SIGINT) && !proc_stat_ignores(&parent, SIGINT);
}

/* How long to wait for the children of `parent` that were born before us. */
static int64_t wait_for_children_ns(pid_t parent, const char *own_name)
{
    pid_list children = proc_list_children(parent);
    int64_t timeout_ns = 0;
    for (size_t i = 0; i < children.count && children.items[i] != getpid(); i++) {
        struct proc_stat child;
        if (!proc_stat_read("", children.items[i], &child) || proc_stat_has_exited(&child))
            continue;
        if (strcmp(child.name, own_name) == 0)
            timeout_ns = WAIT_FOR_JOBSTATS_NS;
        else if (!timeout_ns && (child.has_not_executed || proc_stat_ignores(&child, SIGINT)))
            timeout_ns = WAIT_FOR_FORK_NS;
    }
    free(children.items);
    return timeout_ns;
}

void jobstats_yield_to_earlier_call(const struct job_context *job)
{
    struct proc_stat self;
    if (!proc_stat_read("", getpid(), &self))
        return;
    /* Some shells exec a script's last command, and the first call is then our own child. */
    for (int64_t start_ns = clock_now_ns(); !control_socket_is_claimed(job);
         clock_sleep_ns(POLL_NS))
        if (clock_now_ns() - start_ns >= max64(wait_for_children_ns(self.parent, self.name),
                                               wait_for_children_ns(getpid(), self.name)))
            return;
}
