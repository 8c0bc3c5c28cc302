#include "collect/job/affinity.h"

#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "base/file.h"
#include "scheduler/context.h"

/* A process works if it runs for more than one part in this many of the time. */
#define BUSY_PARTS 20
#define MOST_ANCESTORS 64

static void copy_cores(core_list *to, const core_list *from)
{
    to->count = 0;
    EACH (core, *from)
        *ARRAY_ADD(*to) = *core;
}

static core_list read_allowed_cores(const char *root, pid_t pid)
{
    core_list cores = {0};
    struct buffer status = {0};
    file_read_piece(&status, "%s/proc/%d/status", root, pid);
    struct text lines = buffer_text(&status);
    for (struct text line; !cores.items && text_split(&lines, '\n', &line);)
        if (text_skip_prefix(&line, "Cpus_allowed_list:"))
            cores = limits_parse_cores(line);
    buffer_free(&status);
    return cores;
}

void affinity_open(struct affinity *affinity, const char *root, pid_t pid)
{
    *affinity = (struct affinity){.first = read_allowed_cores(root, pid)};
    copy_cores(&affinity->root, &affinity->first);
    copy_cores(&affinity->given, &affinity->first);
    copy_cores(&affinity->cores, &affinity->first);
}

bool affinity_note_root(struct affinity *affinity, const core_list *cores)
{
    bool is_new = cores->count && !limits_same_cores(cores, &affinity->root);
    if (is_new) {
        copy_cores(&affinity->root, cores);
        copy_cores(&affinity->given, cores);
        affinity->workers.count = 0;
    }
    return is_new;
}

static bool asks_for_binding(const char *value)
{
    return value && *value && strcasecmp(value, "false") != 0;
}

/* OpenMP binds the first thread too, which then looks just as it does under `taskset`. A process
 * that has ended is taken to have had our variables. */
static bool binds_its_threads(const struct process_set *set, pid_t pid)
{
    static const char *const names[] = {"OMP_PROC_BIND", "OMP_PLACES", "GOMP_CPU_AFFINITY",
                                        "KMP_AFFINITY"};
    const struct process *process = process_set_find(set, pid);
    bool has_ended = !process || proc_stat_has_exited(&process->stat), binds = false;
    for (size_t i = 0; !binds && i < COUNT_OF(names); i++) {
        char *value = has_ended ? NULL : proc_read_variable("", pid, names[i]);
        binds = asks_for_binding(has_ended ? job_variable(environ, names[i]) : value);
        free(value);
    }
    return binds;
}

static void mark_cores(bool *marks, const core_list *cores)
{
    EACH (core, *cores)
        marks[*core] = true;
}

static void mark_cores_of_threads(bool *marks, const struct affinity *affinity,
                                  const struct process_set *set)
{
    EACH_PROCESS (process, set) {
        if (affinity->workers.count && !ARRAY_HAS(affinity->workers, process->pid))
            continue;
        pid_list threads = proc_list_pids("", process->pid);
        EACH (thread, threads) {
            core_list cores = limits_read_affinity(*thread);
            mark_cores(marks, &cores);
            free(cores.items);
        }
        free(threads.items);
    }
}

static void list_marked(core_list *out, const bool *marks)
{
    out->count = 0;
    for (int core = 0; core < LIMITS_MAX_CORES; core++)
        if (marks[core])
            *ARRAY_ADD(*out) = core;
}

void affinity_add_group(struct affinity *affinity, const char *root, const char *group)
{
    bool marks[LIMITS_MAX_CORES] = {0};
    pid_list pids = {0};
    mark_cores(marks, &affinity->cores);
    cgroup_list_processes(group, SIZE_MAX, &pids);
    EACH (pid, pids) {
        core_list cores = read_allowed_cores(root, *pid);
        mark_cores(marks, &cores);
        free(cores.items);
    }
    free(pids.items);
    list_marked(&affinity->cores, marks);
}

/* It starts commands and waits for them, but binds none. */
static bool only_waits(const struct command_tracker *tracker, const struct process *process)
{
    const char *language = command_tracker_language(tracker, process);
    return (language && strcmp(language, "shell") == 0) ||
           text_is_among(text_of(process->stat.name),
                         (const char *const[]){"time", "timeout", NULL});
}

/* False if it may run wherever the root may, so that no other process matters. */
static bool add_worker(const struct affinity *affinity, pid_t pid, pid_list *workers, bool *marks)
{
    if (ARRAY_HAS(*workers, pid))
        return true;
    *ARRAY_ADD(*workers) = pid;
    core_list cores = limits_read_affinity(pid);
    bool is_bound = !limits_same_cores(&cores, &affinity->root);
    mark_cores(marks, &cores);
    free(cores.items);
    return is_bound;
}

/* The busy processes count, and those above them that can have pinned them, such as mpirun. */
static bool find_bound_workers(const struct affinity *affinity, const struct process_set *set,
                               const struct command_tracker *tracker, int64_t busy_ns,
                               pid_list *workers, bool *marks)
{
    EACH_PROCESS (process, set) {
        if (!process->changed || process->own_cpu_step_ns <= busy_ns)
            continue;
        const struct process *each = process;
        for (int depth = 0; each && depth < MOST_ANCESTORS; depth++) {
            if ((each == process || !only_waits(tracker, each)) &&
                !add_worker(affinity, each->pid, workers, marks))
                return false;
            each = process_set_find(set, each->stat.parent);
        }
    }
    return workers->count;
}

/* A tree that rests keeps the cores that it had. */
bool affinity_note_workers(struct affinity *affinity, const struct process_set *set,
                           const struct command_tracker *tracker, int64_t cpu_ns,
                           int64_t elapsed_ns)
{
    int64_t busy_ns = elapsed_ns / BUSY_PARTS;
    if (cpu_ns <= busy_ns || set->job->context.scheduled.scheduler)
        return false;
    bool marks[LIMITS_MAX_CORES] = {0};
    core_list given = {0};
    affinity->workers.count = 0;
    if (only_waits(tracker, process_set_find(set, set->job->root)) &&
        find_bound_workers(affinity, set, tracker, busy_ns, &affinity->workers, marks))
        list_marked(&given, marks);
    if (!given.count) {
        affinity->workers.count = 0;
        copy_cores(&given, &affinity->root);
    }
    bool is_new = !limits_same_cores(&given, &affinity->given);
    free(affinity->given.items);
    affinity->given = given;
    return is_new;
}

bool affinity_update(struct affinity *affinity, const struct process_set *set)
{
    if (limits_same_cores(&affinity->given, &affinity->first)) {
        copy_cores(&affinity->cores, &affinity->first);
        return false;
    }
    bool was_followed = limits_same_cores(&affinity->cores, &affinity->given);
    bool marks[LIMITS_MAX_CORES] = {0};
    mark_cores(marks, &affinity->given);
    mark_cores_of_threads(marks, affinity, set);
    list_marked(&affinity->cores, marks);
    bool is_inherited = affinity->cores.count == affinity->given.count;
    bool has_workers = affinity->workers.count;
    pid_t worker = has_workers ? affinity->workers.items[0] : set->job->root;
    /* What a scheduler has granted is lost to others, whether the job uses it or not. */
    if (is_inherited && !set->job->context.scheduled.scheduler &&
        ((was_followed && !has_workers) || !binds_its_threads(set, worker)))
        return false;
    mark_cores(marks, &affinity->first);
    list_marked(&affinity->cores, marks);
    return was_followed && (has_workers || !is_inherited);
}

void affinity_free(struct affinity *affinity)
{
    free(affinity->first.items);
    free(affinity->root.items);
    free(affinity->given.items);
    free(affinity->workers.items);
    free(affinity->cores.items);
}
