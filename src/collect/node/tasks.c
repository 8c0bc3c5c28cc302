/* How many processes and threads the node runs, without listing them at each tick. */
#include <dirent.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/number.h"
#include "collect/collector.h"
#include "kernel/proc_parse.h"

struct node_tasks {
    const char *copy; /* the root, if it holds only a copy of /proc */
    DIR *proc;
    int loadavg_fd;
    int64_t other_links; /* /proc has one link for each process, and these */
    size_t processes_series, threads_series;
};

static void close_tasks(void *state)
{
    struct node_tasks *tasks = state;
    if (tasks->proc)
        closedir(tasks->proc);
    file_close(&tasks->loadavg_fd);
    free(tasks);
}

static void *open_tasks(const struct collect_env *env, struct snapshot *out, struct error *why)
{
    struct node_tasks *tasks = alloc_zeroed(1, sizeof *tasks);
    tasks->copy = collect_root_is_live(env, why) ? NULL : env->root;
    char *proc = alloc_format("%s/proc", env->root);
    tasks->proc = opendir(proc);
    free(proc);
    tasks->loadavg_fd = file_open("%s/proc/loadavg", env->root);
    if (!tasks->proc || tasks->loadavg_fd < 0) {
        error_system(why, "cannot read /proc/loadavg");
        close_tasks(tasks);
        return NULL;
    }
    for (const struct dirent *entry; (entry = readdir(tasks->proc));)
        tasks->other_links +=
            entry->d_type == DT_DIR && (entry->d_name[0] < '0' || entry->d_name[0] > '9');
    tasks->processes_series = snapshot_define(out, METRIC_NODE_PROCESSES, NULL);
    tasks->threads_series = snapshot_define(out, METRIC_NODE_THREADS, NULL);
    return tasks;
}

/* The links of a copy count its other folders too, and it may hold only some of the processes. */
static bool count_copy(const struct node_tasks *tasks, struct snapshot *out, struct error *why)
{
    string_list names = file_list("[1-9]*", "%s/proc", tasks->copy);
    int64_t processes = 0, threads = 0;
    EACH (name, names) {
        struct proc_stat stat;
        if (proc_stat_read(tasks->copy, (pid_t)strtol(*name, NULL, 10), &stat)) {
            processes++;
            threads += stat.threads;
        }
    }
    string_list_free(&names);
    if (!processes)
        return error_set(why, "the copy of /proc holds no process");
    snapshot_set(out, tasks->processes_series, processes);
    snapshot_set(out, tasks->threads_series, threads);
    return true;
}

static bool sample_tasks(void *state, struct tick *tick, struct error *why)
{
    const struct node_tasks *tasks = state;
    if (tasks->copy)
        return count_copy(tasks, tick->out, why);
    struct stat proc;
    if (fstat(dirfd(tasks->proc), &proc) != 0 || !file_reread(tasks->loadavg_fd, &tick->scratch))
        return error_system(why, "cannot read /proc/loadavg");
    if ((int64_t)proc.st_nlink > tasks->other_links)
        snapshot_set(tick->out, tasks->processes_series,
                     (int64_t)proc.st_nlink - tasks->other_links);
    else
        snapshot_note_unavailable(tick->out, METRIC_NODE_PROCESSES,
                                  REASON_WITH(FAILED, "/proc does not count them"));

    /* "0.20 0.18 0.12 1/80 11206": the threads follow the slash. */
    struct text rest = buffer_text(&tick->scratch), before;
    int64_t threads;
    if (text_split(&rest, '/', &before) && text_integer(&rest, &threads))
        snapshot_set(tick->out, tasks->threads_series, threads);
    return true;
}

const struct collector node_tasks_collector = {
    .name = "tasks",
    .about = "how many processes and threads there are",
    .headline_metrics = METRICS(METRIC_NODE_PROCESSES, METRIC_NODE_THREADS),
    .open = open_tasks,
    .sample = sample_tasks,
    .close = close_tasks,
};
