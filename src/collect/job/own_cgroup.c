#include "collect/job/own_cgroup.h"

#include <errno.h>
#include <signal.h>
#include <string.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/number.h"

#define MAX_MEMBERS_AT_START 65536

static const enum cgroup_hierarchy counting[] = {CGROUP_CPUACCT, CGROUP_MEMORY, CGROUP_UNIFIED};

/* A process that is gone before we can tell is no evidence against; one hidden by hidepid is. */
static bool belongs(const struct process_set *tree, pid_t pid)
{
    const struct job_target *job = tree->job;
    pid_t top = job->mode == JOB_SUPERVISED ? job->monitor.pid : job->root;
    for (int depth = 0; pid > 0 && depth < PROC_MAX_DEPTH; depth++) {
        struct proc_stat stat;
        if (pid == top || pid == job->monitor.pid || process_set_find(tree, pid))
            return true;
        if (!proc_stat_read(tree->source.root, pid, &stat))
            return kill(pid, 0) != 0 && errno == ESRCH;
        if (job_has_orphan(job, pid, stat.parent))
            return true;
        pid = stat.parent;
    }
    return false;
}

static bool holds_only_tree(const char *path, const struct process_set *tree, size_t limit,
                            bool *holds_monitor)
{
    pid_list members = {0};
    bool only = cgroup_list_processes(path, limit, &members) && members.count;
    for (size_t i = 0; only && i < members.count; i++)
        only = belongs(tree, members.items[i]);
    *holds_monitor |= only && ARRAY_HAS(members, tree->job->monitor.pid);
    free(members.items);
    return only;
}

/* v1 lists no process from outside our PID namespace. So the group that the namespace began in may
 * be shared, unless a container's runtime has mounted just that group. */
static bool may_hide_others(const struct cgroup_directory *directory)
{
    pid_list members = {0};
    cgroup_list_processes(directory->path, MAX_MEMBERS_AT_START, &members);
    bool holds_init = ARRAY_HAS(members, 1);
    free(members.items);
    bool is_mounted_alone = strlen(directory->path) <= directory->mount_length &&
                            !file_exists("%s/release_agent", directory->path);
    return holds_init && !is_mounted_alone;
}

/* It holds the kernel's threads, and listing it takes long. Only the true top of a hierarchy has
 * the one file on v1, and lacks the other on v2. A copy of /sys may lack any file. */
static bool is_node_wide(const char *root, const struct cgroup *group, enum cgroup_hierarchy kind)
{
    const struct cgroup_directory *directory = &group->in[kind];
    return !*root && strlen(directory->path) <= directory->mount_length &&
           (kind == CGROUP_UNIFIED ? !file_exists("%s/cgroup.events", directory->path)
                                   : file_exists("%s/release_agent", directory->path));
}

void own_cgroup_find(struct own_cgroup *own, const struct process_set *tree,
                     const struct cgroup *of_root)
{
    const struct job_target *job = tree->job;
    struct cgroup all = cgroup_copy(of_root);
    *own = (struct own_cgroup){0};
    /* Before the command starts, there are only it, the monitor, and the monitor's jv-signals. */
    size_t limit = job->mode == JOB_SUPERVISED ? 3 : MAX_MEMBERS_AT_START;
    for (size_t i = 0; i < COUNT_OF(counting); i++) {
        struct cgroup_directory *directory = &all.in[counting[i]];
        bool holds_monitor = false;
        if (directory->path && !is_node_wide(tree->source.root, &all, counting[i]) &&
            holds_only_tree(directory->path, tree, limit, &holds_monitor) &&
            (counting[i] == CGROUP_UNIFIED || !may_hide_others(directory))) {
            own->holds_monitor |= holds_monitor;
            own->cgroup.in[counting[i]] = *directory;
            directory->path = NULL;
        }
    }
    cgroup_free(&all);
}

bool own_cgroup_still_holds(const struct own_cgroup *own, const struct process_set *tree)
{
    bool holds_monitor = false;
    for (size_t i = 0; i < COUNT_OF(counting); i++) {
        const char *path = own->cgroup.in[counting[i]].path;
        if (path && !holds_only_tree(path, tree, SIZE_MAX, &holds_monitor))
            return false;
    }
    return true;
}

static void follow_cpu(pid_t pid, int64_t *cpu_ns)
{
    clockid_t clock;
    if (pid && clock_getcpuclockid(pid, &clock) == 0)
        *cpu_ns = max64(*cpu_ns, clock_read_ns(clock));
}

static int64_t anonymous_bytes(pid_t pid, struct buffer *scratch)
{
    struct proc_memory memory = {0};
    if (pid && file_read_piece(scratch, "/proc/%d/status", pid))
        proc_memory_parse(buffer_text(scratch), &memory);
    return memory.anonymous_bytes;
}

int64_t own_cgroup_follow_helper(struct own_cgroup *own, const struct job_target *job,
                                 struct buffer *scratch)
{
    if (!own->holds_monitor && !own->holds_profiler)
        return 0;
    follow_cpu(job->monitor.helper, &own->readers_cpu_ns);
    follow_cpu(job->monitor.unwinder, &own->unwinder_cpu_ns);
    follow_cpu(job->monitor.task_reader, &own->task_reader_cpu_ns);
    own->helper_cpu_ns = own->readers_cpu_ns + own->unwinder_cpu_ns + own->task_reader_cpu_ns;
    /* The monitor itself grows only with the Python sampler's thread. */
    int64_t before_bytes = own->helper_bytes;
    own->helper_bytes = anonymous_bytes(job->monitor.helper, scratch) +
                        anonymous_bytes(job->monitor.unwinder, scratch) +
                        anonymous_bytes(job->monitor.task_reader, scratch) +
                        anonymous_bytes(job->options.profiles ? job->monitor.pid : 0, scratch);
    return own->helper_bytes - before_bytes;
}
