#include "collect/job/command_tracker.h"

#include <sys/epoll.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/hash_table.h"
#include "base/number.h"
#include "collect/job/script_name.h"
#include "kernel/pidfd.h"

/* Looks read a process until it has lived through so many samples. */
#define SAMPLES_WHILE_YOUNG 2
/* Half of them are kept for processes that are busy. */
#define MOST_EXIT_FDS 32
/* Below this, a process is not worth the reading of more than its `stat`. */
#define NOTABLE_CPU_NS (5 * NS_PER_MS)
#define STEP_CPU_NS (50 * NS_PER_MS)
/* The resident size has the libraries' pages too. */
#define MAPPED_FILES_BYTES (4 * MIB)

#define EACH_TRACKED(process, tracker)                                                             \
    for (struct tracked_process *process = (tracker)->processes; process;                          \
         process = process->hh.next)

static struct tracked_process *find(const struct command_tracker *tracker, pid_t pid)
{
    struct tracked_process *process;
    HASH_FIND_INT(tracker->processes, &pid, process);
    return process;
}

static struct tracked_process *add(struct command_tracker *tracker, pid_t pid,
                                   const struct proc_stat *stat, int64_t now_ns)
{
    struct tracked_process *process = alloc_zeroed(1, sizeof *process);
    int64_t age_ns = clock_read_ns(CLOCK_BOOTTIME) - stat->start_ticks * NS_PER_TICK;
    process->pid = pid;
    process->exit_fd = -1;
    process->start_ticks = stat->start_ticks;
    process->start_ns = at_least_zero(now_ns - at_least_zero(age_ns - NS_PER_TICK / 2));
    process->seen_ns = now_ns;
    process->unwatched_ns = now_ns - tracker->looked_ns;
    process->cores = stat->state == 'R' || stat->threads > 1;
    // NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it cannot follow uthash
    HASH_ADD_INT(tracker->processes, pid, process);
    tracker->saw_turnover = true;
    return process;
}

static void close_exit_fd(struct command_tracker *tracker, struct tracked_process *process)
{
    tracker->exit_fds -= process->exit_fd >= 0;
    file_close(&process->exit_fd);
}

/* `io_bytes` may be NULL. The command of `run` has the monitor's name until it is let go. */
static void take_reading(struct command_tracker *tracker, const struct process_set *set,
                         const struct command_source *source, struct tracked_process *process,
                         const struct proc_stat *stat, int64_t cpu_ns, const int64_t *io_bytes)
{
    bool has_exited = proc_stat_has_exited(stat);
    process->parent = stat->parent;
    if (set->job->mode == JOB_SUPERVISED && process->pid == set->job->root &&
        stat->has_not_executed && !has_exited)
        return;
    tracked_process_name(process, source, stat, find(tracker, stat->parent));
    tracked_process_take_cpu(process, source, cpu_ns);
    if (io_bytes)
        tracked_process_take_io(process, source, stat, io_bytes);
    process->is_cpu_final = has_exited;
    if (has_exited && !process->ended_ns)
        process->ended_ns = source->now_ns;
}

/* The nearest process that lives on, or else the one that the monitor waited for. */
static struct tracked_process *find_heir(const struct command_tracker *tracker,
                                         struct tracked_process *process)
{
    for (int depth = 0; process && depth < PROC_MAX_DEPTH; depth++) {
        if (!process->is_gone || process->is_reaped_by_monitor)
            return process;
        process = find(tracker, process->parent);
    }
    return NULL;
}

static double io_weight(const struct tracked_process *process, enum command_io kind)
{
    return (double)process->own_io_bytes[kind] + (double)process->cpu_ns / NS_PER_US + 1;
}

/* What an heir's counters show beyond what its dead were seen to move is their last I/O. */
static void share_last_io(struct command_tracker *tracker, enum command_io kind)
{
    EACH_TRACKED (process, tracker) {
        struct tracked_process *heir = process->heir;
        if (heir && heir != process)
            heir->unnamed_io_bytes[kind] +=
                process->unnamed_io_bytes[kind] - process->io_bytes[kind];
        if (heir && process->command)
            heir->dead_io_weight += io_weight(process, kind);
    }
    EACH_TRACKED (process, tracker) {
        struct tracked_process *heir = process->heir;
        if (!heir || !process->command)
            continue;
        double weight = io_weight(process, kind);
        int64_t bytes = (int64_t)((double)at_least_zero(heir->unnamed_io_bytes[kind]) * weight /
                                  fmax(heir->dead_io_weight, weight));
        process->command->io_bytes[kind] += bytes;
        heir->unnamed_io_bytes[kind] -= bytes;
        heir->dead_io_weight = fmax(heir->dead_io_weight - weight, 0);
    }
}

static void drop_gone(struct command_tracker *tracker, const struct command_source *source)
{
    EACH_TRACKED (process, tracker)
        process->heir = process->is_gone ? find_heir(tracker, process) : NULL;
    for (enum command_io kind = 0; kind < COMMAND_IO_KINDS; kind++)
        share_last_io(tracker, kind);
    struct tracked_process *process, *next;
    HASH_ITER (hh, tracker->processes, process, next) {
        if (!process->is_gone)
            continue;
        if (process->cpu_ns >= STEP_CPU_NS)
            tracker->step_ended_ns = source->now_ns;
        tracked_process_end(process, source);
        close_exit_fd(tracker, process);
        // NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it cannot follow uthash
        HASH_DEL(tracker->processes, process);
        free(process);
        tracker->saw_turnover = true;
    }
}

/* -1 once it has been waited for. */
static int64_t read_cpu_ns(pid_t pid)
{
    clockid_t clock;
    return clock_getcpuclockid(pid, &clock) == 0 ? clock_read_ns(clock) : -1;
}

/* What a process had used before the first sample is either history, or in a checkpoint. */
static void skip_history(struct tracked_process *tracked, const struct process *process,
                         bool is_baseline)
{
    tracked->cpu_ns = process->own_cpu_ns - (is_baseline ? 0 : process->own_cpu_step_ns);
    tracked->is_counted = !is_baseline;
    for (enum command_io kind = 0; kind < COMMAND_IO_KINDS; kind++)
        tracked->io_bytes[kind] = process->total.of[USAGE_READ_BYTES + kind] -
                                  (is_baseline ? 0 : process->inflow.of[USAGE_READ_BYTES + kind]);
}

static void take_sample(struct command_tracker *tracker, const struct process_set *set,
                        const struct command_source *source, const struct process *process,
                        bool has_history, bool is_baseline)
{
    struct tracked_process *tracked = find(tracker, process->pid);
    if (tracked && tracked->start_ticks != process->stat.start_ticks) {
        tracked->is_gone = true;
        drop_gone(tracker, source);
        tracked = NULL;
    }
    if (!tracked) {
        tracked = add(tracker, process->pid, &process->stat, source->now_ns);
        if (has_history) {
            skip_history(tracked, process, is_baseline);
            tracked_process_skip_own_io(tracked, source, &process->stat);
        }
    }
    _Static_assert(USAGE_WRITE_BYTES == USAGE_READ_BYTES + COMMAND_WRITE, "they are in one order");
    if (process->changed)
        take_reading(tracker, set, source, tracked, &process->stat, process->own_cpu_ns,
                     &process->total.of[USAGE_READ_BYTES]);
    else
        tracked_process_take_cpu(tracked, source, process->own_cpu_ns);
    tracked->samples += tracked->samples < SAMPLES_WHILE_YOUNG;
    tracked->is_listed = true;
}

void command_tracker_update(struct command_tracker *tracker, const struct process_set *set,
                            struct tick *tick, bool is_baseline, int64_t level_cpu_ns)
{
    struct command_source source = {&tracker->commands, set->source.root, &tick->scratch,
                                    tick->now_ns - tick->origin_ns};
    tracker->origin_ns = tick->origin_ns;
    EACH_PROCESS (process, set)
        take_sample(tracker, set, &source, process,
                    is_baseline || (tick->first && !process->is_new), is_baseline);
    bool lost_some = false;
    EACH_TRACKED (process, tracker) {
        /* A look can have found one that the set has yet to. */
        process->is_gone |=
            !process->is_listed && (process->samples || read_cpu_ns(process->pid) < 0);
        process->is_listed = false;
        lost_some |= process->is_gone;
    }
    if (lost_some)
        drop_gone(tracker, &source);
    /* The I/O of children that were never seen must not go to the next that is. */
    EACH_TRACKED (process, tracker)
        for (enum command_io kind = 0; kind < COMMAND_IO_KINDS; kind++)
            process->unnamed_io_bytes[kind] = min64(process->unnamed_io_bytes[kind], 0);
    if (commands_settle(&tracker->commands, tick, level_cpu_ns)) {
        tracker->saw_turnover = true;
        tracker->step_ended_ns = source.now_ns;
    }
    tracker->looked_ns = source.now_ns;
}

static void read_peak(const struct command_source *source, const struct tracked_process *process,
                      const struct proc_stat *stat)
{
    struct command *command = process->command;
    struct proc_memory memory;
    if (command && !stat->has_not_executed &&
        (!command->peak_bytes ||
         stat->resident_pages * getpagesize() > command->peak_bytes + MAPPED_FILES_BYTES) &&
        file_read_piece(source->scratch, "/proc/%d/status", process->pid) &&
        proc_memory_parse(buffer_text(source->scratch), &memory))
        command->peak_bytes =
            max64(command->peak_bytes, memory.high_water_bytes - memory.file_bytes);
}

static bool read_stat(const struct command_source *source, pid_t pid, struct proc_stat *stat)
{
    int fd = file_open("/proc/%d/stat", pid);
    bool is_read = proc_stat_parse(file_reread_text(fd, source->scratch), stat);
    file_close(&fd);
    return is_read;
}

static void read_fully(struct command_tracker *tracker, const struct process_set *set,
                       const struct command_source *source, struct tracked_process *process,
                       const struct proc_stat *stat, int64_t cpu_ns)
{
    struct proc_io io;
    bool has_io = (cpu_ns >= NOTABLE_CPU_NS || stat->children_faults) &&
                  file_read_piece(source->scratch, "/proc/%d/io", process->pid) &&
                  proc_io_parse(buffer_text(source->scratch), &io);
    take_reading(tracker, set, source, process, stat, cpu_ns,
                 has_io ? (int64_t[]){io.read_bytes, io.write_bytes} : NULL);
    read_peak(source, process, stat);
    process->cpu_at_full_reading_ns = cpu_ns;
}

static void read_again(struct command_tracker *tracker, const struct process_set *set,
                       const struct command_source *source, struct tracked_process *process,
                       int64_t cpu_ns)
{
    struct proc_stat stat;
    if (read_stat(source, process->pid, &stat) && stat.start_ticks == process->start_ticks)
        read_fully(tracker, set, source, process, &stat, cpu_ns);
}

/* Its files are read ever more rarely, as its CPU time grows by a quarter. True if it is gone. */
static bool look_at(struct command_tracker *tracker, const struct process_set *set,
                    const struct command_source *source, struct tracked_process *process)
{
    int64_t cpu_ns = read_cpu_ns(process->pid);
    if (cpu_ns < process->cpu_ns)
        return process->is_gone = true;
    if (cpu_ns > process->cpu_at_full_reading_ns + process->cpu_at_full_reading_ns / 4)
        read_again(tracker, set, source, process, cpu_ns);
    else
        tracked_process_take_cpu(process, source, cpu_ns);
    return false;
}

/* An heir's counters can hold a further child by now, whose I/O is known and no part of the rest.
 */
static void read_heirs(struct command_tracker *tracker, const struct process_set *set,
                       const struct command_source *source)
{
    bool has_unnamed_io = false;
    const struct tracked_process *latest = NULL;
    EACH_TRACKED (process, tracker) {
        if (!process->is_gone || (process->readings < 2 && process->cpu_ns < NOTABLE_CPU_NS))
            continue;
        struct tracked_process *heir = find_heir(tracker, process);
        if (!heir || heir->is_gone || heir == latest)
            continue;
        latest = heir;
        read_again(tracker, set, source, heir, read_cpu_ns(heir->pid));
        has_unnamed_io |=
            heir->unnamed_io_bytes[COMMAND_READ] > 0 || heir->unnamed_io_bytes[COMMAND_WRITE] > 0;
    }
    for (struct tracked_process *process = tracker->processes; has_unnamed_io && process;
         process = process->hh.next)
        process->is_gone |= read_cpu_ns(process->pid) < 0;
}

static bool is_member(const struct command_tracker *tracker, const struct process_set *set,
                      pid_t pid, pid_t parent)
{
    const struct job_target *job = set->job;
    if (pid == job->monitor.pid || ARRAY_HAS(job->monitor.excluded, pid))
        return false;
    return find(tracker, parent) || (job->mode == JOB_SUPERVISED && parent == job->monitor.pid);
}

/* False if it is no process of the level. */
static bool admit(struct command_tracker *tracker, const struct process_set *set,
                  const struct command_source *source, pid_t pid)
{
    struct proc_stat stat;
    if (find(tracker, pid))
        return true;
    int64_t cpu_ns = read_cpu_ns(pid);
    if (cpu_ns < 0 || !read_stat(source, pid, &stat) || !is_member(tracker, set, pid, stat.parent))
        return false;
    /* A zombie has lost its arguments. */
    if (!proc_stat_has_exited(&stat) || !interpreter_find(text_of(stat.name)))
        read_fully(tracker, set, source, add(tracker, pid, &stat, source->now_ns), &stat, cpu_ns);
    return true;
}

/* The latest pid of the look before is tried again, since its process may not have shown yet. */
static void admit_new(struct command_tracker *tracker, const struct process_set *set,
                      const struct command_source *source, struct pid_span pids)
{
    struct births *births = &tracker->commands.births;
    if (pids.first > pids.last)
        return;
    admit(tracker, set, source, pids.first - 1);
    for (pid_t pid = pids.first; pid <= pids.last; pid++) {
        births->tried++;
        if (getsid(pid) < 0) /* this finds threads too */
            continue;
        bool is_own = admit(tracker, set, source, pid);
        births->own += is_own;
        births->foreign += !is_own && getsid(pid) >= 0;
    }
}

void command_tracker_look(struct command_tracker *tracker, const struct process_set *set,
                          struct tick *tick, struct pid_span new_pids)
{
    struct command_source source = {&tracker->commands, "", &tick->scratch,
                                    tick->now_ns - tracker->origin_ns};
    bool lost_some = false;
    EACH_TRACKED (process, tracker)
        if (!process->is_gone && (process->samples < SAMPLES_WHILE_YOUNG || process->ended_ns))
            lost_some |= look_at(tracker, set, &source, process);
    if (lost_some) {
        read_heirs(tracker, set, &source);
        drop_gone(tracker, &source);
    }
    if (set->job->mode == JOB_SUPERVISED && !tracker->processes)
        admit(tracker, set, &source, set->job->root);
    admit_new(tracker, set, &source, new_pids);
    tracker->looked_ns = source.now_ns;
}

void command_tracker_watch_exits(struct command_tracker *tracker, const struct process_set *set,
                                 int epoll_fd)
{
    for (struct tracked_process *process = tracker->processes;
         process && tracker->exit_fds < min64(MOST_EXIT_FDS, set->source.spare_descriptors);
         process = process->hh.next) {
        if (process->is_exit_watched || process->ended_ns || process->pid == set->job->root ||
            (tracker->exit_fds >= MOST_EXIT_FDS / 2 && !(process->cores > 0)))
            continue;
        process->is_exit_watched = true;
        process->exit_fd = pidfd_open_process(process->pid);
        tracker->exit_fds += process->exit_fd >= 0;
        struct epoll_event event = {EPOLLIN | EPOLLONESHOT, {.u32 = (uint32_t)process->pid}};
        if (process->exit_fd >= 0)
            epoll_ctl(epoll_fd, EPOLL_CTL_ADD, process->exit_fd, &event);
    }
}

void command_tracker_note_exit(struct command_tracker *tracker, pid_t pid, int64_t now_ns)
{
    struct tracked_process *process = find(tracker, pid);
    if (!process)
        return;
    close_exit_fd(tracker, process);
    process->ended_ns = process->ended_ns ? process->ended_ns : now_ns - tracker->origin_ns;
    tracker->saw_turnover = true;
}

void command_tracker_add_reaped(struct command_tracker *tracker, const struct process_set *set,
                                const struct reaped_child *child, int64_t peak_bytes)
{
    struct buffer scratch = {0};
    struct command_source source = {&tracker->commands, set->source.root, &scratch,
                                    *set->source.root ? tracker->looked_ns
                                                      : clock_now_ns() - tracker->origin_ns};
    struct tracked_process *process = find(tracker, child->pid);
    if (!*child->stat.name || (process && process->is_gone))
        return;
    process = process ? process : add(tracker, child->pid, &child->stat, source.now_ns);
    take_reading(tracker, set, &source, process, &child->stat, child->own_cpu_ns,
                 &child->total.of[USAGE_READ_BYTES]);
    process->is_gone = process->is_reaped_by_monitor = true;
    /* Otherwise the mark may be a descendant's. */
    if (child->stat.children_faults == 0)
        command_tracker_add_peak(tracker, child->pid, peak_bytes);
    buffer_free(&scratch);
}

static struct command *command_of(const struct command_tracker *tracker, pid_t pid)
{
    const struct tracked_process *process = find(tracker, pid);
    return process ? process->command : NULL;
}

void command_tracker_add_peak(struct command_tracker *tracker, pid_t pid, int64_t bytes)
{
    struct command *command = bytes > 0 ? command_of(tracker, pid) : NULL;
    if (command)
        command->peak_bytes = max64(command->peak_bytes, bytes);
}

void command_tracker_add_memory(struct command_tracker *tracker, const struct process_set *set)
{
    EACH_PROCESS (process, set) {
        struct command *command = command_of(tracker, process->pid);
        if (command)
            command->memory_bytes += process->counted_bytes;
    }
    EACH_COMMAND (command, &tracker->commands) {
        command->peak_bytes = max64(command->peak_bytes, command->memory_bytes);
        command->memory_bytes = 0;
    }
}

const char *command_tracker_name(const struct command_tracker *tracker,
                                 const struct process *process)
{
    const struct command *command = command_of(tracker, process->pid);
    return command ? command->name : process->stat.name;
}

const char *command_tracker_language(const struct command_tracker *tracker,
                                     const struct process *process)
{
    const struct command *command = command_of(tracker, process->pid);
    return command ? command->language : NULL;
}

void command_tracker_free(struct command_tracker *tracker)
{
    HASH_DRAIN (process, tracker->processes) {
        file_close(&process->exit_fd);
        free(process);
    }
    commands_free(&tracker->commands);
}
