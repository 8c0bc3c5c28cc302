/* Finds the new members of a process set. */
#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/file.h"
#include "collect/job/process_set.h"
#include "kernel/last_pid.h"

/* A list of children can skip an entry while another exits, so each is read twice. */
#define CHILD_SCANS 2
/* A scheduler moves a task into the job's cgroup a while after forking it. */
#define SETTLING_NS (2 * NS_PER_SECOND)
/* From this many lists on, new pids are tried instead. Reading one costs as much as trying some. */
#define MANY_LISTS 64
#define PIDS_PER_LIST 8
/* The lists are still read this often, since a restored checkpoint chooses its own pids. */
#define CATCH_UP_NS (60 * NS_PER_SECOND)

static bool is_known(const struct process_set *set, pid_t pid)
{
    const struct monitor_processes *monitor = &set->job->monitor;
    return process_set_find(set, pid) || pid == monitor->pid || ARRAY_HAS(monitor->excluded, pid) ||
           (monitor->relay && getsid(pid) == monitor->relay);
}

static bool can_be_parent(const struct process_set *set, pid_t pid)
{
    return process_set_find(set, pid) ||
           (set->job->mode == JOB_SUPERVISED && pid == set->job->monitor.pid);
}

static void admit(struct process_set *set, pid_t pid, const struct tick *tick)
{
    if (is_known(set, pid))
        return;
    bool is_root = pid == set->job->root && !set->has_root;
    struct process *process = process_open(&set->source, pid, is_root, tick->now_ns);
    if (!process)
        return;
    /* The pid may have been reused since it was listed. */
    if (set->membership == MEMBERS_OF_TREE && !is_root &&
        !can_be_parent(set, process->stat.parent)) {
        process_close(&set->source, process);
        return;
    }
    set->has_root |= is_root;
    set->stirred_ns = tick->now_ns;
    HASH_ADD_INT(set->processes, pid, process);
}

static void admit_children(struct process_set *set, struct process *parent, pid_list *children,
                           const struct tick *tick)
{
    children->count = 0;
    process_list_children(&set->source, parent, children);
    EACH (child, *children)
        admit(set, *child, tick);
}

/* `command &` in a shell is an orphan before it is first seen. If the root leads a process group,
 * as a kernel does, that group still tells whose it is. */
static void admit_orphans(struct process_set *set, const struct tick *tick)
{
    struct pid_span pids = tick->node.new_pids;
    for (pid_t pid = pids.first; pids.last && pid <= pids.last; pid++) {
        if (is_known(set, pid) || getpgid(pid) != set->job->root || !proc_is_process(pid))
            continue;
        struct process *process = process_open(&set->source, pid, false, tick->now_ns);
        if (process)
            HASH_ADD_INT(set->processes, pid, process);
    }
}

static void admit_unadopted_orphans(struct process_set *set, const struct tick *tick)
{
    pid_list members = {0};
    cgroup_list_processes(set->job->orphans.group, SIZE_MAX, &members);
    EACH (pid, members) {
        struct proc_stat stat;
        if (is_known(set, *pid) || !proc_stat_read(set->source.root, *pid, &stat) ||
            !ARRAY_HAS(set->job->orphans.parents, stat.parent))
            continue;
        struct process *process = process_open(&set->source, *pid, false, tick->now_ns);
        if (process)
            HASH_ADD_INT(set->processes, pid, process);
    }
    free(members.items);
}

static void list_node(const struct process_set *set, pid_list *out)
{
    DIR *proc = file_open_directory("%s/proc", set->source.root);
    if (!proc)
        return;
    uid_t user = getuid();
    for (const struct dirent *entry; (entry = readdir(proc));) {
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        struct stat owner;
        if (pid <= 0 || is_known(set, pid))
            continue;
        if (set->membership != MEMBERS_OF_USER ||
            (fstatat(dirfd(proc), entry->d_name, &owner, 0) == 0 && owner.st_uid == user))
            *ARRAY_ADD(*out) = pid;
    }
    closedir(proc);
}

/* It shortens the list to the pids that were unknown. */
static void admit_listed(struct process_set *set, pid_list *pids, const struct tick *tick)
{
    ARRAY_KEEP(pid, *pids, !is_known(set, *pid));
    proc_start_list candidates = proc_sort_by_start(
        set->source.root, *pids, set->membership == MEMBERS_OF_CGROUP ? scheduler_is_daemon : NULL);
    EACH (candidate, candidates)
        if (set->membership != MEMBERS_OF_TREE || can_be_parent(set, candidate->parent))
            admit(set, candidate->pid, tick);
    free(candidates.items);
}

static void note_last_pid(struct process_set *set)
{
    int64_t *last = set->last_pids;
    last[2] = last[1];
    last[1] = last[0];
    last[0] = *set->source.root ? 0 : last_pid_read();
}

/* An idle process is read from time to time, and can have adopted an orphan. But all that it can
 * adopt was started by a process of the set, and so not while they all stood still. */
static bool is_news(const struct process_set *set, const struct process *process)
{
    return process->changed &&
           (!process->has_clock || process->children_listed_ns <= set->stirred_ns);
}

static void note_stirring(struct process_set *set, const struct tick *tick)
{
    bool has_stirred = set->lost_some;
    EACH_PROCESS (process, set)
        has_stirred |= process->is_new || process_has_run(process);
    if (has_stirred)
        set->stirred_ns = tick->now_ns;
}

static int64_t count_owed_lists(const struct process_set *set)
{
    int64_t lists = 0;
    EACH_PROCESS (process, set)
        lists += is_news(set, process) || process->child_scans_owed ? process->stat.threads : 0;
    return lists;
}

/* Tries the pids that the kernel has handed out in the latest two passes, since a process may not
 * yet have shown in the first. For a large job that is far cheaper than asking each thread for its
 * children. False if those lists are the cheaper way, or the only one. */
static bool admit_recent_pids(struct process_set *set, const struct tick *tick, int64_t lists)
{
    const int64_t *last = set->last_pids;
    bool is_span_known = last[2] && last[1] >= last[2] && last[0] >= last[1]; /* pids wrap */
    if (lists < MANY_LISTS || !is_span_known || last[0] - last[2] > lists * PIDS_PER_LIST)
        return false;
    pid_list born = {0};
    for (int64_t pid = last[2] + 1; pid <= last[0]; pid++)
        if (proc_is_process((pid_t)pid))
            *ARRAY_ADD(born) = (pid_t)pid;
    admit_listed(set, &born, tick);
    /* Under hidepid, only the lists tell the parent of a setuid program. */
    bool is_done = true;
    EACH (pid, born)
        is_done &= is_known(set, *pid) || getsid(*pid) != getsid(set->job->root) ||
                   file_exists("/proc/%d/stat", *pid);
    free(born.items);
    return is_done;
}

/* Whether its descendants are all among the recent pids, and its threads are worth the trial. */
static bool is_recent_and_wide(const struct process_set *set, const struct process *process)
{
    return process->is_new && process->stat.threads >= MANY_LISTS &&
           process->pid > set->last_pids[2] && process->pid <= set->last_pids[0];
}

/* Only a process that has run can have forked. New ones join the end of this loop. */
static void follow_children(struct process_set *set, const struct tick *tick)
{
    pid_list children = {0};
    bool forks = process_set_saw_forks(set), catches_up = tick->now_ns >= set->catch_up_ns;
    if (catches_up)
        set->catch_up_ns = tick->now_ns + CATCH_UP_NS;
    if (set->job->mode == JOB_SUPERVISED && (forks || set->lost_some))
        admit_children(set, set->monitor, &children, tick);
    bool may_try_pids = forks && !tick->last;
    note_stirring(set, tick);
    int64_t lists = may_try_pids ? count_owed_lists(set) : 0;
    if (lists)
        note_last_pid(set);
    bool has_recent_pids = lists && admit_recent_pids(set, tick, lists);
    EACH_PROCESS (process, set) {
        bool prefers_pids = may_try_pids && is_recent_and_wide(set, process);
        if (prefers_pids && !has_recent_pids)
            has_recent_pids = admit_recent_pids(set, tick, process->stat.threads);
        bool has_news = is_news(set, process);
        if (has_news)
            process->child_scans_owed = CHILD_SCANS;
        bool is_owed = process->child_scans_owed > 0;
        process->child_scans_owed -= is_owed;
        process->has_unlisted_children |= is_owed && forks;
        bool was_idle = has_news && process->own_cpu_step_ns == 0;
        if ((is_owed &&
             ((process->is_new && !prefers_pids) || was_idle || (forks && !has_recent_pids))) ||
            (process->has_unlisted_children && (catches_up || tick->last))) {
            process->has_unlisted_children = false;
            process->children_listed_ns = tick->now_ns;
            admit_children(set, process, &children, tick);
        }
    }
    free(children.items);
}

bool process_set_saw_forks(const struct process_set *set)
{
    return set->passes_since_fork < CHILD_SCANS;
}

void process_set_discover(struct process_set *set, const struct tick *tick)
{
    if (tick->node.new_pids.last || !tick->node.forks_total ||
        tick->node.forks_total != set->forks_total) {
        set->forks_total = tick->node.forks_total;
        set->fork_seen_ns = tick->now_ns;
        set->passes_since_fork = 0;
    } else if (set->passes_since_fork < CHILD_SCANS) {
        set->passes_since_fork++;
    }

    bool tree = set->membership == MEMBERS_OF_TREE, supervised = set->job->mode == JOB_SUPERVISED;
    if (set->lacks_proc)
        return;
    if (tree && supervised && tick->first) {
        /* The command has yet to start, so the whole job will have pids from its own on. */
        set->last_pids[0] = set->last_pids[1] = set->job->root - 1;
        set->catch_up_ns = tick->now_ns + CATCH_UP_NS;
        return;
    }
    if (set->membership == MEMBERS_OF_USER && tick->edge)
        return; /* listing a busy node takes longer than a short cell */
    if (set->job->has_lost_group)
        return;
    if (tree && tick->first)
        admit(set, set->job->root, tick);
    if (tree && set->job->orphans.group && (process_set_saw_forks(set) || set->lost_some))
        admit_unadopted_orphans(set, tick);
    if (tree && set->has_children_files) {
        follow_children(set, tick);
        admit_orphans(set, tick);
    } else if (process_set_saw_forks(set) || tick->now_ns - set->fork_seen_ns < SETTLING_NS) {
        pid_list pids = {0};
        if (set->membership == MEMBERS_OF_CGROUP)
            cgroup_list_processes(set->cgroup_path, SIZE_MAX, &pids);
        else
            list_node(set, &pids);
        admit_listed(set, &pids, tick);
        free(pids.items);
    }
}
