#include "collect/job/process_set.h"

#include "base/clock.h"
#include "base/hash_table.h"

/* Swapping and reclaim change a process that does not run, so one idle one is read each pass. */
#define IDLE_REFRESH_NS (10 * NS_PER_SECOND)

#define SHARERS_OF_DESCRIPTORS 512

void process_set_init(struct process_set *set, const char *root, const struct job_target *job,
                      enum membership membership, const char *cgroup_path)
{
    *set = (struct process_set){.job = job, .membership = membership, .cgroup_path = cgroup_path};
    process_source_init(&set->source, root);
    if (job->options.is_one_of_many)
        set->source.spare_descriptors /= SHARERS_OF_DESCRIPTORS;
    set->lacks_proc = !*root && !proc_is_ours();
    if (membership != MEMBERS_OF_TREE || set->lacks_proc)
        return;
    pid_list children = {0};
    set->monitor = process_open(&set->source, job->monitor.pid, true, 0);
    if (set->monitor) {
        set->monitor->stat.threads = 1; /* orphans go to the first thread */
        set->has_children_files = process_list_children(&set->source, set->monitor, &children);
    }
    free(children.items);
}

struct process *process_set_find(const struct process_set *set, pid_t pid)
{
    struct process *process;
    HASH_FIND_INT(set->processes, &pid, process);
    return process;
}

static bool has_left(const struct process *process)
{
    return process && (process->gone || proc_stat_has_exited(&process->stat));
}

void process_set_refresh(struct process_set *set, const struct tick *tick)
{
    struct process *stalest = NULL;
    set->lost_some = false;
    set->source.reporter = set->job->root;
    set->source.reporter_children_cpu_ns = set->job->root_children_cpu_ns;
    EACH_PROCESS (process, set) {
        /* An orphan has a new parent, though it may not have run. */
        bool orphaned = set->lost_some && has_left(process_set_find(set, process->stat.parent));
        process_refresh(&set->source, process,
                        tick->first || orphaned || process->pid == set->overdue, tick->now_ns);
        set->lost_some |= has_left(process);
        if (!process->gone && (!stalest || process->read_ns < stalest->read_ns))
            stalest = process;
    }
    set->overdue = stalest && tick->now_ns - stalest->read_ns > IDLE_REFRESH_NS ? stalest->pid : 0;
}

void process_set_drop_gone(struct process_set *set)
{
    if (!set->lost_some)
        return;
    struct process *process, *next;
    HASH_ITER (hh, set->processes, process, next)
        if (process->gone) {
            HASH_DEL(set->processes, process);
            process_close(&set->source, process);
        }
}

void process_set_free(struct process_set *set)
{
    HASH_DRAIN (process, set->processes)
        process_close(&set->source, process);
    process_close(&set->source, set->monitor);
    buffer_free(&set->source.scratch);
}
