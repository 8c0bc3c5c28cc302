#include "scheduler/finder.h"

#include <string.h>
#include <sys/stat.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/number.h"
#include "kernel/last_pid.h"
#include "kernel/mounts.h"

/* Listing /proc costs more than a whole sample, and shorter commands are not worth a file. */
#define LISTING_PAUSE_NS (1800 * NS_PER_MS)
/* Listing one process costs as much as trying so many pids. */
#define PIDS_PER_LISTED 4
#define YOUNGEST_JOB_NS NS_PER_SECOND
#define LONGEST_UNCHECKED_NS (60 * NS_PER_SECOND)

/* A group at a hierarchy's top that can hold jobs. */
struct top {
    const struct scheduler *scheduler;
    const char *const *patterns; /* of the folders below it */
    char *path;
};

struct hierarchy {
    char *path;
    bool serves[CGROUP_HIERARCHIES];
    size_t rank;
    ARRAY(struct top) tops;
    nlink_t links;
    int64_t listed_ns;
};

struct known_process {
    pid_t pid;
    int64_t check_ns; /* since boot. It can still start another program, ever less likely */
};

/* A job is known by its folder in the first of these, which is made first and removed last. */
static const enum cgroup_hierarchy tracking[] = {CGROUP_FREEZER, CGROUP_CPUSET, CGROUP_MEMORY,
                                                 CGROUP_CPUACCT, CGROUP_UNIFIED};

static void add_hierarchy(struct finder *finder, const struct mount_entry *mount)
{
    struct hierarchy hierarchy = {0};
    while (hierarchy.rank < COUNT_OF(tracking) &&
           !cgroup_mount_serves(mount, tracking[hierarchy.rank]))
        hierarchy.rank++;
    if (hierarchy.rank == COUNT_OF(tracking))
        return;
    for (int i = 0; i < CGROUP_HIERARCHIES; i++)
        hierarchy.serves[i] = cgroup_mount_serves(mount, i);
    hierarchy.path = alloc_format("%s%s", finder->root, mount->point);
    *ARRAY_ADD(finder->hierarchies) = hierarchy;
}

static int by_rank(const void *left, const void *right)
{
    const struct hierarchy *a = left, *b = right;
    return COMPARE(a->rank, b->rank);
}

bool finder_open(struct finder *finder, const char *root, const char *pattern, struct error *why)
{
    *finder = (struct finder){.root = root, .has_pattern = *pattern};
    int status = *pattern ? regcomp(&finder->pattern, pattern, REG_EXTENDED) : 0;
    if (status != 0) {
        char cause[128];
        regerror(status, NULL, cause, sizeof cause);
        return error_set(why, "\"%s\" is no regular expression: %s", pattern, cause);
    }
    struct buffer content = {0};
    file_read(&content, "%s/proc/self/mountinfo", root);
    struct text lines = buffer_text(&content);
    for (struct mount_entry mount; mounts_next(&lines, &mount);)
        add_hierarchy(finder, &mount);
    ARRAY_SORT(finder->hierarchies, by_rank);
    buffer_free(&content);
    return true;
}

struct search {
    struct finder *finder;
    int fd;
    watch_list watches;
    found_jobs jobs, named;
};

static int64_t inode_of(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 ? (int64_t)status.st_ino : 0;
}

/* The cgroup gives the id, since a user can set any variable. Some groups can tell it only while
 * they have processes. */
static struct found_job name_group(const struct finder *finder, const struct scheduler *scheduler,
                                   const char *folder)
{
    struct found_job job = {.scheduler = scheduler, .instance = inode_of(folder)};
    const struct found_job *known = ARRAY_FIND(
        other, finder->named, other->instance == job.instance && strcmp(other->group, folder) == 0);
    if (known)
        memcpy(job.id, known->id, sizeof job.id);
    else
        scheduler->id_of_group(finder->root, folder, job.id);
    return job;
}

/* Adds the groups that the rest of a path's patterns lead to from this folder. */
// NOLINTNEXTLINE(misc-no-recursion): once for each pattern
static void add_groups(struct search *search, const struct scheduler *scheduler, const char *folder,
                       const char *const *patterns)
{
    if (*patterns) {
        /* The watch comes first, so that no child falls between it and the list. */
        path_watch_add(search->fd, &search->watches, IN_CREATE, folder, "");
        string_list children = file_list_paths(*patterns, "%s", folder);
        EACH (child, children)
            add_groups(search, scheduler, *child, patterns + 1);
        string_list_free(&children);
        return;
    }
    struct found_job job = name_group(search->finder, scheduler, folder);
    search->finder->has_unnamed_group |= !*job.id;
    if (!*job.id)
        return;
    job.group = alloc_string(folder);
    *ARRAY_ADD(search->named) = job;
    if (ARRAY_FIND(other, search->jobs, strcmp(other->id, job.id) == 0))
        return;
    job.group = alloc_string(folder);
    *ARRAY_ADD(search->jobs) = job;
}

bool found_job_has_group(const struct found_job *job)
{
    return job->group && inode_of(job->group) == job->instance;
}

void finder_locate(const struct finder *finder, const struct found_job *job, struct cgroup *out)
{
    const char *below = NULL;
    EACH (hierarchy, finder->hierarchies) {
        const char *rest = mounts_path_below(job->group, hierarchy->path);
        below = rest && (!below || rest > below) ? rest : below;
    }
    EACH (hierarchy, finder->hierarchies)
        for (int i = 0; below && i < CGROUP_HIERARCHIES; i++)
            if (hierarchy->serves[i] && !out->in[i].path &&
                file_exists("%s%s", hierarchy->path, below))
                out->in[i] = (struct cgroup_directory){alloc_format("%s%s", hierarchy->path, below),
                                                       strlen(hierarchy->path)};
}

static void forget_tops(struct hierarchy *hierarchy)
{
    EACH (top, hierarchy->tops)
        free(top->path);
    hierarchy->tops.count = 0;
}

/* A cgroup has a link for each child, and those at the top seldom change. */
static void update_tops(struct hierarchy *hierarchy)
{
    struct stat status = {0};
    int64_t now_ns = clock_now_ns();
    stat(hierarchy->path, &status);
    if (status.st_nlink == hierarchy->links && now_ns - hierarchy->listed_ns < LONGEST_UNCHECKED_NS)
        return;
    hierarchy->links = status.st_nlink;
    hierarchy->listed_ns = now_ns;
    forget_tops(hierarchy);
    EACH_SCHEDULER (each) {
        for (const char *const *const *path = (*each)->job_groups; *path; path++) {
            string_list folders = file_list_paths(**path, "%s", hierarchy->path);
            EACH (folder, folders)
                *ARRAY_ADD(hierarchy->tops) = (struct top){*each, *path + 1, *folder};
            free(folders.items);
        }
    }
}

static bool is_exited_or_daemon(const char *root, pid_t pid, const struct proc_stat *stat)
{
    return proc_stat_has_exited(stat) || scheduler_is_daemon(root, pid, stat);
}

pid_list found_job_list_processes(const struct found_job *job, const char *root)
{
    pid_list pids = {0};
    if (!job->group) {
        *ARRAY_ADD(pids) = job->root;
        return pids;
    }
    cgroup_list_processes(job->group, SIZE_MAX, &pids);
    proc_start_list members = proc_sort_by_start(root, pids, is_exited_or_daemon);
    pids.count = 0;
    EACH (member, members)
        *ARRAY_ADD(pids) = member->pid;
    free(members.items);
    return pids;
}

void finder_name_job(const void *context, pid_t pid, char id[JOB_ID_SIZE])
{
    const struct finder *finder = context;
    struct plain_job job;
    *id = '\0';
    if (scheduler_name_job(finder->root, pid, id))
        job_id_make_safe(id);
    else if (finder->has_pattern && plain_job_find(finder->root, &finder->pattern, pid, &job))
        memcpy(id, job.id, JOB_ID_SIZE);
}

/* Most matching processes are workers of such a parent, which saves reading all their ancestors. */
static bool has_matching_parent(const struct finder *finder, const struct proc_stat *stat)
{
    struct proc_stat parent;
    return stat->parent > 1 && proc_stat_read(finder->root, stat->parent, &parent) &&
           plain_job_matches(&finder->pattern, &parent);
}

/* The pid spreads old processes over the listings. */
static int64_t longest_pause_ns(pid_t pid)
{
    return LONGEST_UNCHECKED_NS - pid % 30 * NS_PER_SECOND;
}

/* A daemon is looked at until its job has started, and the job's start stands for its run. */
static void add_tree_of_daemon(const char *root, pid_t pid, const struct proc_stat *stat,
                               found_jobs *out)
{
    struct found_job job = {.scheduler = scheduler_of_daemon(root, pid, stat)};
    struct proc_stat top;
    if (!job.scheduler || !job.scheduler->find_tree)
        return;
    job.root = job.scheduler->find_tree(root, pid, job.id);
    if (!job.root || !proc_stat_read(root, job.root, &top) || top.has_not_executed)
        return;
    job.instance = top.start_ticks;
    *ARRAY_ADD(*out) = job;
}

/* Returns when to look at it again, or 0 if it cannot be read. */
static int64_t check(const struct finder *finder, pid_t pid, int64_t uptime_ns, found_jobs *out)
{
    struct proc_stat stat;
    if (!proc_stat_read(finder->root, pid, &stat))
        return 0;
    int64_t age_ns = uptime_ns - stat.start_ticks * NS_PER_TICK;
    struct plain_job plain;
    add_tree_of_daemon(finder->root, pid, &stat, out);
    if (age_ns >= YOUNGEST_JOB_NS && plain_job_matches(&finder->pattern, &stat) &&
        !has_matching_parent(finder, &stat) &&
        plain_job_find(finder->root, &finder->pattern, pid, &plain) && plain.matched == pid &&
        !scheduler_name_job(finder->root, pid, plain.id)) {
        struct found_job *job = ARRAY_ADD(*out);
        *job = (struct found_job){.root = plain.root};
        memcpy(job->id, plain.id, JOB_ID_SIZE);
    }
    return uptime_ns + min64(age_ns / 4, longest_pause_ns(pid));
}

static int by_pid(const void *left, const void *right)
{
    return COMPARE(*(const pid_t *)left, *(const pid_t *)right);
}

/* In rising order. Between whole listings, they are the known ones and those among the pids that
 * the kernel has handed out since the listing before last, when some may not yet have shown. */
static pid_list list_pids(struct finder *finder, int64_t uptime_ns)
{
    pid_t *last = finder->last_pids, from = last[1];
    bool has_wrapped = last[0] < from;
    last[1] = last[0];
    last[0] = *finder->root ? 0 : last_pid_read();
    if (!from || has_wrapped || last[0] < last[1] ||
        (size_t)(last[0] - from) > PIDS_PER_LISTED * finder->known.count ||
        uptime_ns - finder->listed_all_ns >= LONGEST_UNCHECKED_NS) {
        finder->listed_all_ns = uptime_ns;
        return proc_list_pids(finder->root, 0);
    }
    pid_list pids = {0};
    EACH (process, finder->known)
        if ((process->pid <= from || process->pid > last[0]) &&
            (process->check_ns || proc_is_process(process->pid)))
            *ARRAY_ADD(pids) = process->pid;
    for (pid_t pid = from + 1; pid <= last[0]; pid++)
        if (proc_is_process(pid))
            *ARRAY_ADD(pids) = pid;
    ARRAY_SORT(pids, by_pid);
    return pids;
}

found_jobs finder_list_plain_jobs(struct finder *finder, pid_test *is_recorded, const void *context)
{
    found_jobs jobs = {0};
    int64_t uptime_ns = clock_read_ns(CLOCK_BOOTTIME);
    if (!finder->has_pattern || uptime_ns - finder->listed_ns < LISTING_PAUSE_NS)
        return jobs;
    finder->listed_ns = uptime_ns;
    __typeof__(finder->known) now = {0};
    size_t before = 0;
    pid_list pids = list_pids(finder, uptime_ns);
    EACH (pid, pids) {
        struct known_process process = {.pid = *pid};
        while (before < finder->known.count && finder->known.items[before].pid < process.pid)
            before++;
        if (before < finder->known.count && finder->known.items[before].pid == process.pid)
            process = finder->known.items[before];
        if (uptime_ns >= process.check_ns)
            process.check_ns = is_recorded(context, process.pid)
                                   ? uptime_ns + longest_pause_ns(process.pid)
                                   : check(finder, process.pid, uptime_ns, &jobs);
        *ARRAY_ADD(now) = process;
    }
    free(pids.items);
    free(finder->known.items);
    finder->known = now;
    return jobs;
}

void finder_put_off_plain_jobs(struct finder *finder)
{
    finder->listed_ns = clock_read_ns(CLOCK_BOOTTIME);
}

found_jobs finder_list_scheduled_jobs(struct finder *finder, int fd)
{
    struct search search = {.finder = finder, .fd = fd};
    finder->has_unnamed_group = false;
    EACH (hierarchy, finder->hierarchies) {
        path_watch_add(fd, &search.watches, IN_CREATE, hierarchy->path, "");
        update_tops(hierarchy);
        EACH (top, hierarchy->tops)
            add_groups(&search, top->scheduler, top->path, top->patterns);
    }
    path_watch_replace(fd, &finder->watches, search.watches);
    found_jobs_free(&finder->named);
    finder->named = search.named;
    return search.jobs;
}

/* A top is the scheduler's own, or a slice that may hold its group. */
const struct scheduler *finder_find_scheduler(struct finder *finder)
{
    EACH (hierarchy, finder->hierarchies) {
        update_tops(hierarchy);
        EACH (top, hierarchy->tops)
            if (top->scheduler->node_names_command &&
                (strstr(strrchr(top->path, '/'), top->scheduler->key) ||
                 file_has_match(*top->patterns, "%s", top->path)))
                return top->scheduler;
    }
    return NULL;
}

void finder_close(struct finder *finder)
{
    if (finder->has_pattern)
        regfree(&finder->pattern);
    EACH (hierarchy, finder->hierarchies) {
        free(hierarchy->path);
        forget_tops(hierarchy);
        free(hierarchy->tops.items);
    }
    free(finder->hierarchies.items);
    found_jobs_free(&finder->named);
    free(finder->known.items);
    free(finder->watches.items);
}

void found_jobs_free(found_jobs *jobs)
{
    EACH (job, *jobs)
        free(job->group);
    free(jobs->items);
}
