#include "cluster/agent/finder.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/number.h"
#include "collect/cgroup.h"
#include "collect/mounts.h"

/* Listing /proc costs more than a whole sample, and shorter commands are not worth a file. */
#define LISTING_PAUSE_NS (1800 * NS_PER_MS)
#define YOUNGEST_JOB_NS NS_PER_SECOND
#define LONGEST_UNCHECKED_NS (60 * NS_PER_SECOND)
#define MAX_DEPTH 1024
#define KERNEL_THREADS_PARENT 2

struct hierarchy {
    char *path;
    string_list tops; /* the groups there that can hold jobs */
    nlink_t links;
    int64_t listed_ns;
};

struct known_process {
    pid_t pid;
    int64_t check_ns; /* since boot. It can still start another program, ever less likely */
};

static bool is_slurms(const struct mount_entry *mount)
{
    static const char *const controllers[] = {"freezer", "cpuacct", "memory", "cpuset"};
    bool is_v1 = text_equals(mount->type, "cgroup");
    for (size_t i = 0; is_v1 && i < COUNT_OF(controllers); i++)
        if (text_list_has(mount->options, ',', controllers[i]))
            return true;
    return text_equals(mount->type, "cgroup2");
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
    file_read(&content, "%s/proc/stat", root);
    text_keyed_integer(buffer_text(&content), "btime", &finder->boot_epoch_s);
    file_read(&content, "%s/proc/self/mountinfo", root);
    struct text lines = buffer_text(&content);
    for (struct mount_entry mount; mounts_next(&lines, &mount);)
        if (is_slurms(&mount))
            ARRAY_ADD(finder->hierarchies)->path = alloc_format("%s%s", root, mount.point);
    buffer_free(&content);
    return true;
}

static void make_fit_for_names(char *id)
{
    for (; *id; id++)
        if (!isalnum((unsigned char)*id) && !strchr("._-", *id))
            *id = '_';
}

/* The cgroup gives the id, since a user can set any variable. */
static void name_slurm_job(const char *group, char id[JOB_ID_SIZE])
{
    struct text name = text_of(strrchr(group, '/') + 1);
    text_skip_prefix(&name, "job_");
    text_copy(name, id, SLURM_ID_SIZE);
    make_fit_for_names(id);
}

static void add_groups(const char *parent, const char *pattern, found_jobs *out)
{
    string_list names = file_list(pattern, "%s", parent);
    EACH (name, names) {
        struct found_job job = {.group = alloc_format("%s/%s", parent, *name)};
        name_slurm_job(job.group, job.id);
        bool is_new = true;
        EACH (other, *out)
            is_new &= strcmp(other->id, job.id) != 0;
        if (is_new)
            *ARRAY_ADD(*out) = job;
        else
            free(job.group);
    }
    string_list_free(&names);
}

static void add_groups_below(const char *top, const char *parents, const char *pattern,
                             found_jobs *out)
{
    string_list names = file_list(parents, "%s", top);
    EACH (name, names) {
        char *parent = alloc_format("%s/%s", top, *name);
        add_groups(parent, pattern, out);
        free(parent);
    }
    string_list_free(&names);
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
    string_list_free(&hierarchy->tops);
    hierarchy->tops = file_list("@(slurm*|system.slice)", "%s", hierarchy->path);
}

/* v1 has slurm[_NODE]/uid_N/job_N. v2 has system.slice/[NODE_]slurmstepd.scope/job_N, or since
 * Slurm 26.05 the job's SLUID, which is "s" and digits of base 32, in place of job_N. */
void finder_list_slurm_jobs(struct finder *finder, found_jobs *out)
{
    EACH (hierarchy, finder->hierarchies) {
        update_tops(hierarchy);
        EACH (name, hierarchy->tops) {
            char *top = alloc_format("%s/%s", hierarchy->path, *name);
            if (strcmp(*name, "system.slice") == 0)
                add_groups_below(top, "*slurmstepd.scope", "@(job_+([0-9])|s+([0-9A-Z]))", out);
            else
                add_groups_below(top, "uid_*", "job_+([0-9])", out);
            free(top);
        }
    }
}

struct member {
    pid_t pid;
    int64_t start_ticks;
};

static int by_start(const void *left, const void *right)
{
    const struct member *a = left, *b = right;
    if (a->start_ticks != b->start_ticks)
        return a->start_ticks < b->start_ticks ? -1 : 1;
    return a->pid - b->pid;
}

pid_list finder_list_members(const char *root, const char *group)
{
    pid_list pids = {0};
    ARRAY(struct member) members = {0};
    cgroup_list_processes(group, SIZE_MAX, &pids);
    EACH (pid, pids) {
        struct proc_stat stat;
        if (proc_stat_read(root, *pid, &stat) && !proc_stat_has_exited(&stat) &&
            !slurm_is_step_daemon(root, *pid, &stat))
            *ARRAY_ADD(members) = (struct member){*pid, stat.start_ticks};
    }
    if (members.count)
        qsort(members.items, members.count, sizeof *members.items, by_start);
    pids.count = 0;
    EACH (member, members)
        *ARRAY_ADD(pids) = member->pid;
    free(members.items);
    return pids;
}

static bool find_slurm_job(const struct finder *finder, pid_t pid, char id[JOB_ID_SIZE])
{
    struct cgroup group;
    cgroup_locate(finder->root, pid, &group);
    bool is_found = cgroup_narrow_to_slurm_job(&group, "");
    if (is_found)
        name_slurm_job(cgroup_listing_path(&group), id);
    cgroup_free(&group);
    return is_found;
}

static bool matches(const struct finder *finder, const struct proc_stat *stat)
{
    regmatch_t match;
    return finder->has_pattern && stat->parent != KERNEL_THREADS_PARENT &&
           !proc_stat_has_exited(stat) &&
           regexec(&finder->pattern, stat->name, 1, &match, 0) == 0 && match.rm_so == 0 &&
           !stat->name[match.rm_eo];
}

/* The highest of the process and its ancestors that the pattern picks; 0 if there is none. */
static pid_t find_tree(const struct finder *finder, pid_t pid, char id[JOB_ID_SIZE])
{
    pid_t top = 0;
    struct proc_stat stat;
    for (int depth = 0; pid > 1 && depth < MAX_DEPTH && proc_stat_read(finder->root, pid, &stat);
         depth++, pid = stat.parent) {
        if (!matches(finder, &stat))
            continue;
        top = pid;
        snprintf(id, JOB_ID_SIZE, "%.32s-%d-%" PRId64, stat.name, pid,
                 finder->boot_epoch_s + stat.start_ticks * NS_PER_TICK / NS_PER_SECOND);
        make_fit_for_names(id);
    }
    return top;
}

void finder_name_job(const void *finder, pid_t pid, char id[JOB_ID_SIZE])
{
    *id = '\0';
    if (!find_slurm_job(finder, pid, id))
        find_tree(finder, pid, id);
}

/* Returns when to look at it again. */
static int64_t check(const struct finder *finder, pid_t pid, int64_t uptime_ns, found_jobs *out)
{
    struct proc_stat stat;
    if (!proc_stat_read(finder->root, pid, &stat))
        return 0;
    int64_t age_ns = uptime_ns - stat.start_ticks * NS_PER_TICK;
    struct found_job job = {.root = pid};
    if (age_ns >= YOUNGEST_JOB_NS && matches(finder, &stat) &&
        find_tree(finder, pid, job.id) == pid && !find_slurm_job(finder, pid, job.id))
        *ARRAY_ADD(*out) = job;
    /* The pid spreads old processes over the listings. */
    return uptime_ns + min64(age_ns / 4, LONGEST_UNCHECKED_NS - pid % 30 * NS_PER_SECOND);
}

void finder_list_trees(struct finder *finder, found_jobs *out)
{
    int64_t uptime_ns = clock_read_ns(CLOCK_BOOTTIME);
    if (!finder->has_pattern || uptime_ns - finder->listed_ns < LISTING_PAUSE_NS)
        return;
    finder->listed_ns = uptime_ns;
    __typeof__(finder->known) now = {0};
    size_t before = 0;
    string_list names = file_list("[1-9]*", "%s/proc", finder->root);
    EACH (name, names) {
        struct known_process process = {.pid = (pid_t)strtol(*name, NULL, 10)};
        while (before < finder->known.count && finder->known.items[before].pid < process.pid)
            before++;
        if (before < finder->known.count && finder->known.items[before].pid == process.pid)
            process = finder->known.items[before];
        if (uptime_ns >= process.check_ns)
            process.check_ns = check(finder, process.pid, uptime_ns, out);
        *ARRAY_ADD(now) = process;
    }
    string_list_free(&names);
    free(finder->known.items);
    finder->known = now;
}

void finder_close(struct finder *finder)
{
    if (finder->has_pattern)
        regfree(&finder->pattern);
    EACH (hierarchy, finder->hierarchies) {
        free(hierarchy->path);
        string_list_free(&hierarchy->tops);
    }
    free(finder->hierarchies.items);
    free(finder->known.items);
}

void found_jobs_free(found_jobs *jobs)
{
    EACH (job, *jobs)
        free(job->group);
    free(jobs->items);
}
