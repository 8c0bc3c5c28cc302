#include "collect/job/tracked_process.h"

#include <stdio.h>
#include <unistd.h>

#include "base/bounded_read.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/number.h"
#include "collect/job/script_name.h"

/* Java's class path stands before its main class. */
#define LONGEST_COMMAND_LINE (64 * KIB)
/* A fork that has used more is taken to stay with its parent's program. */
#define CPU_BEFORE_EXEC_NS (3 * NS_PER_MS)
#define PASSING_NAME_CPU_NS (20 * NS_PER_MS)
#define MOST_THREADS_READ 256

static const struct interpreter *find_interpreter(const struct command_source *source, pid_t pid)
{
    char link[256], program[1024];
    snprintf(link, sizeof link, "%s/proc/%d/exe", source->root, pid);
    ssize_t length = readlink(link, program, sizeof program);
    return length > 0 ? interpreter_find((struct text){program, (size_t)length}) : NULL;
}

static struct text read_command_line(const struct command_source *source, pid_t pid)
{
    bounded_read(source->scratch, LONGEST_COMMAND_LINE, "%s/proc/%d/cmdline", source->root, pid);
    return buffer_text(source->scratch);
}

/* An interpreter has no arguments for a moment at its start, none while its memory is locked, and
 * none once it begins to exit. */
static struct command *find_command(const struct command_source *source, pid_t pid,
                                    const struct proc_stat *stat)
{
    char name[PROC_NAME_SIZE];
    const struct interpreter *interpreter = find_interpreter(source, pid);
    if (!interpreter) {
        bool may_be_exiting = stat->state != 'Z' && interpreter_find(text_of(stat->name));
        return may_be_exiting && !*source->root && !read_command_line(source, pid).length
                   ? NULL
                   : commands_get(source->commands, stat->name, NULL);
    }
    struct text words = read_command_line(source, pid);
    if (!words.length)
        return NULL;
    return commands_get(source->commands,
                        script_name_find(interpreter, words, name) ? name : stat->name,
                        interpreter_language(interpreter));
}

static void count_once(struct tracked_process *process, const struct command_source *source)
{
    if (process->is_counted || (process->is_fork && process->cpu_ns < CPU_BEFORE_EXEC_NS &&
                                source->now_ns - process->start_ns < NS_PER_SECOND / 10))
        return;
    process->is_counted = true;
    process->command->processes++;
    source->commands->births.counted++;
}

static void let_go(struct tracked_process *process, int64_t end_ns)
{
    process->command->holders--;
    process->command->end_ns = max64(process->command->end_ns, end_ns);
}

/* A name that only this process had, for a moment at its start, is not worth a row. */
static void change_command(struct tracked_process *process, struct command *command)
{
    struct command *old = process->command;
    int64_t from_ns = old && process->is_counted ? process->seen_ns : process->start_ns;
    if (old && !old->recorded && old->holders == 1 && old->processes == process->is_counted &&
        old->cpu_ns < PASSING_NAME_CPU_NS) {
        from_ns = old->start_ns;
        command->processes += old->processes;
        command->cpu_ns += old->cpu_ns;
        old->processes = old->cpu_ns = 0;
        old->holders = 0;
        old->start_ns = INT64_MAX;
    } else if (old) {
        let_go(process, from_ns);
        process->is_counted = false;
    }
    process->command = command;
    command->holders++;
    command->start_ns = min64(command->start_ns, from_ns);
}

void tracked_process_name(struct tracked_process *process, const struct command_source *source,
                          const struct proc_stat *stat, const struct tracked_process *parent)
{
    bool has_same_name = strcmp(stat->name, process->kernel_name) == 0;
    if (process->command && has_same_name && process->is_fork == stat->has_not_executed &&
        (!stat->stack_address || stat->stack_address == process->stack_address))
        return;
    bool is_like_parent = stat->has_not_executed && parent && parent->command &&
                          strcmp(stat->name, parent->kernel_name) == 0 &&
                          (!stat->stack_address || stat->stack_address == parent->stack_address);
    /* PyTorch's workers, for one, say what they are by their names. */
    bool has_renamed_itself = stat->has_not_executed && parent &&
                              strcmp(stat->name, parent->kernel_name) != 0 &&
                              !interpreter_find(text_of(stat->name));
    struct command *command = is_like_parent ? parent->command
                              : has_renamed_itself
                                  ? commands_get(source->commands, stat->name, NULL)
                                  : find_command(source, process->pid, stat);
    if (!command)
        return;
    if (command != process->command)
        change_command(process, command);
    memcpy(process->kernel_name, stat->name, sizeof process->kernel_name);
    process->stack_address = stat->stack_address;
    process->is_fork = stat->has_not_executed;
}

void tracked_process_take_cpu(struct tracked_process *process, const struct command_source *source,
                              int64_t cpu_ns)
{
    int64_t step_ns = at_least_zero(cpu_ns - process->cpu_ns);
    int64_t span_ns = source->now_ns - process->seen_ns;
    if (!process->command)
        return;
    if (process->readings++ && span_ns >= NS_PER_MS)
        process->cores = (double)step_ns / (double)span_ns;
    commands_add_cpu(source->commands, process->command, step_ns);
    process->cpu_ns += step_ns;
    process->seen_ns = source->now_ns;
    count_once(process, source);
}

/* A process's own file has its children's counts too, and a thread's has not. */
static bool read_io_of_threads(const struct command_source *source, pid_t pid, int64_t *io_bytes)
{
    pid_list threads = proc_list_pids(source->root, pid);
    bool are_few = threads.count <= MOST_THREADS_READ;
    for (size_t i = 0; are_few && i < threads.count; i++) {
        struct proc_io io;
        if (file_read_piece(source->scratch, "%s/proc/%d/task/%d/io", source->root, pid,
                            threads.items[i]) &&
            proc_io_parse(buffer_text(source->scratch), &io)) {
            io_bytes[COMMAND_READ] += io.read_bytes;
            io_bytes[COMMAND_WRITE] += io.write_bytes;
        }
    }
    free(threads.items);
    return are_few;
}

void tracked_process_skip_own_io(struct tracked_process *process,
                                 const struct command_source *source, const struct proc_stat *stat)
{
    process->children_faults = stat->children_faults;
    if (!stat->children_faults)
        memcpy(process->own_io_bytes, process->io_bytes, sizeof process->io_bytes);
    else if (process->io_bytes[COMMAND_READ] || process->io_bytes[COMMAND_WRITE])
        read_io_of_threads(source, process->pid, process->own_io_bytes);
}

void tracked_process_take_io(struct tracked_process *process, const struct command_source *source,
                             const struct proc_stat *stat, const int64_t *io_bytes)
{
    if (!process->command)
        return;
    int64_t of_threads[COMMAND_IO_KINDS] = {0};
    bool has_grown = memcmp(io_bytes, process->io_bytes, sizeof process->io_bytes) != 0;
    /* A child can be waited for after `stat` was read, so one thread is always asked. */
    bool is_mixed = has_grown &&
                    (stat->children_faults != process->children_faults ||
                     (stat->children_faults && stat->threads == 1)) &&
                    read_io_of_threads(source, process->pid, of_threads);
    process->children_faults = stat->children_faults;
    for (enum command_io kind = 0; kind < COMMAND_IO_KINDS; kind++) {
        int64_t step = at_least_zero(io_bytes[kind] - process->io_bytes[kind]);
        int64_t own =
            is_mixed ? min64(at_least_zero(of_threads[kind] - process->own_io_bytes[kind]), step)
                     : step;
        process->io_bytes[kind] += step;
        process->own_io_bytes[kind] += own;
        process->unnamed_io_bytes[kind] += step - own;
        process->command->io_bytes[kind] += own;
    }
}

void tracked_process_end(struct tracked_process *process, const struct command_source *source)
{
    if (!process->command)
        return;
    int64_t gap_ns = source->now_ns - process->seen_ns;
    int64_t end_ns = process->ended_ns ? process->ended_ns : process->seen_ns + gap_ns / 2;
    int64_t stands_for_ns = min64(process->unwatched_ns, 2 * gap_ns);
    if (process->readings == 1 && process->cores > 0 && process->cpu_ns < stands_for_ns &&
        !process->is_reaped_by_monitor) {
        struct cpu_claim *claim =
            &process->command->claims[process->is_fork ? CLAIM_FORK : CLAIM_SHORT];
        claim->weight_ns += (double)(stands_for_ns - process->cpu_ns);
        claim->most_cpu_ns = fmax(claim->most_cpu_ns, (double)process->cpu_ns);
        claim->seen_count++;
        claim->newly_seen_count++;
        claim->seen_cpu_ns += (double)process->cpu_ns;
    } else if (!process->is_cpu_final) {
        /* One that waited can have woken up, but `sleep` must not get the time of others. */
        double tail_ns = (double)at_least_zero(end_ns - process->seen_ns);
        process->command->claims[CLAIM_TAIL].weight_ns +=
            fmax(process->cores * tail_ns, fmin((double)process->cpu_ns, tail_ns) / 2);
    }
    let_go(process, end_ns);
}
