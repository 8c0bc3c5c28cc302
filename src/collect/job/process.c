#include "collect/job/process.h"

#include <errno.h>
#include <sys/resource.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/number.h"

/* A file that is read this often is worth a descriptor; those of most idle processes never are. */
#define READINGS_BEFORE_KEEPING 2
/* stat's resident size misses changes of up to some hundred pages. */
#define MEMORY_REFRESH_NS (30 * NS_PER_SECOND)

void process_source_init(struct process_source *source, const char *root)
{
    /* Up to three levels each have a source, and other files need descriptors too. */
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    int64_t usable = limit.rlim_cur > 32768 ? 32768 : (int64_t)limit.rlim_cur;
    *source = (struct process_source){.root = root, .spare_descriptors = (int)(usable - 128) / 3};
}

static int open_file(const char *root, pid_t pid, enum process_file file)
{
    static const char *const names[] = {"stat", "status", "io"};
    if (file == PROCESS_CHILDREN)
        return file_open("%s/proc/%d/task/%d/children", root, pid, pid);
    return file_open("%s/proc/%d/%s", root, pid, names[file]);
}

static bool earns_descriptor(const struct process_source *source, struct process *process,
                             enum process_file file)
{
    if (process->readings[file] < READINGS_BEFORE_KEEPING && !process->is_forced)
        process->readings[file]++;
    return process->is_pinned ||
           (process->readings[file] == READINGS_BEFORE_KEEPING && source->spare_descriptors > 0);
}

static bool read_file(struct process_source *source, struct process *process,
                      enum process_file file)
{
    int *fd = &process->fds[file];
    bool keeps = *fd >= 0;
    if (!keeps) {
        *fd = open_file(source->root, process->pid, file);
        source->lacked_descriptors |= *fd < 0 && (errno == EMFILE || errno == ENFILE);
        keeps = *fd >= 0 && earns_descriptor(source, process, file);
        source->spare_descriptors -= keeps;
    }
    bool done =
        *fd >= 0 && (file == PROCESS_CHILDREN ? file_reread_short_rows(*fd, &source->scratch)
                                              : file_reread(*fd, &source->scratch));
    if (!keeps)
        file_close(fd);
    return done;
}

static void find_address_space(const struct process_source *source, struct process *process,
                               struct proc_stat *stat)
{
    process->memory_pid = process->pid;
    if (stat->state != 'Z' || proc_stat_has_exited(stat))
        return;
    pid_list threads = proc_list_pids(source->root, process->pid);
    struct proc_stat own;
    /* /proc does not list a thread's folder, but has one. */
    const pid_t *live = ARRAY_FIND(
        thread, threads, proc_stat_read(source->root, *thread, &own) && own.virtual_bytes);
    if (live) {
        process->memory_pid = *live;
        stat->stack_address = own.stack_address;
    }
    free(threads.items);
}

static void read_memory(struct process_source *source, struct process *process)
{
    process->memory = (struct proc_memory){0};
    if (process->memory_pid != process->pid
            ? file_read_piece(&source->scratch, "%s/proc/%d/status", source->root,
                              process->memory_pid)
            : process->stat.state != 'Z' && read_file(source, process, PROCESS_STATUS))
        proc_memory_parse(buffer_text(&source->scratch), &process->memory);
}

/* False if the process has just been waited for. Its parent then has all its counts, and taking the
 * CPU time from here would leave the I/O of its last moments with nobody. */
static bool read_io(struct process_source *source, struct process *process, struct usage *total)
{
    struct proc_io io;
    if (!read_file(source, process, PROCESS_IO)) {
        if (errno == ESRCH)
            return false;
        /* A zombie's file belongs to root, but its parent is about to take over the counts. */
        if (process->stat.state != 'Z' && process->memory.high_water_bytes)
            process->io_denied = errno == EACCES || errno == EPERM;
        return true;
    }
    if (!proc_io_parse(buffer_text(&source->scratch), &io))
        return true;
    process->io_denied = false;
    total->of[USAGE_READ_BYTES] = io.read_bytes;
    total->of[USAGE_WRITE_BYTES] = io.write_bytes;
    total->of[USAGE_READ_CALLS] = io.read_calls;
    total->of[USAGE_WRITE_CALLS] = io.write_calls;
    total->of[USAGE_READ_CHARS] = io.read_chars;
    total->of[USAGE_WRITTEN_CHARS] = io.written_chars;
    return true;
}

/* False if the process is gone. A setuid program under hidepid keeps its last known state. */
static bool read_stat(struct process_source *source, struct process *process, struct proc_stat *out)
{
    if (read_file(source, process, PROCESS_STAT))
        return proc_stat_parse(buffer_text(&source->scratch), out) && out->state != 'X' &&
               (!process->was_read || out->start_ticks == process->stat.start_ticks);
    *out = process->stat;
    int cause = errno;
    bool lives = cause != ESRCH && process->has_clock &&
                 clock_read_ns(process->clock) >= process->own_cpu_ns;
    if (lives && (cause == ENOENT || cause == EPERM))
        source->hidden = process->pid;
    return lives && process->was_read;
}

/* status costs twice what stat and io do together, and stat shows when it can have changed. */
static bool keeps_its_memory(const struct process *process, const struct proc_stat *before)
{
    const struct proc_stat *now = &process->stat;
    return process->has_clock && now->state != 'Z' && process->memory.high_water_bytes &&
           now->faults == before->faults && now->resident_pages == before->resident_pages &&
           now->virtual_bytes == before->virtual_bytes &&
           now->stack_address == before->stack_address;
}

/* stat comes before status: an exec between the two then pairs the old address space's identity
 * with the new one's small size, never a parent's size with an identity of its own. */
static bool read_all(struct process_source *source, struct process *process, int64_t clock_ns,
                     int64_t now_ns)
{
    struct proc_stat stat, before = process->stat;
    if (!read_stat(source, process, &stat))
        return false;
    if (process->pid == source->reporter)
        stat.children_cpu_ns = max64(stat.children_cpu_ns, source->reporter_children_cpu_ns);
    find_address_space(source, process, &stat);
    process->stat = stat;
    process->memory_before = process->memory;
    if (stat.stack_address != before.stack_address) {
        process->memory_before.high_water_bytes = 0;
        process->share = (struct process_share){0};
        process->segments = (struct process_segments){0};
    }
    if (!keeps_its_memory(process, &before) ||
        now_ns - process->memory_read_ns > MEMORY_REFRESH_NS) {
        read_memory(source, process);
        process->memory_read_ns = now_ns;
    }

    int64_t own_cpu_ns = max64(process->has_clock ? clock_ns : stat.cpu_ns, process->own_cpu_ns);
    struct usage total = process->total;
    total.of[USAGE_CPU_NS] = own_cpu_ns + stat.children_cpu_ns;
    total.of[USAGE_SYSTEM_NS] = stat.system_ns + stat.children_system_ns;
    total.of[USAGE_FAULTS] = stat.faults + stat.children_faults;
    /* Only a process that runs can do I/O, or wait for a child that did. */
    bool was_idle = process->was_read && process->has_clock && clock_ns == process->own_cpu_ns &&
                    stat.state == 'S' && stat.children_faults == before.children_faults &&
                    !process->io_denied;
    if (!was_idle && !read_io(source, process, &total))
        return false;

    process->inflow = usage_since(&total, &process->total);
    process->inflow.of[USAGE_CPU_NS] = stat.children_cpu_ns - before.children_cpu_ns;
    process->inflow.of[USAGE_SYSTEM_NS] = stat.children_system_ns - before.children_system_ns;
    process->inflow.of[USAGE_FAULTS] = stat.children_faults - before.children_faults;
    process->own_cpu_step_ns = own_cpu_ns - process->own_cpu_ns;
    process->own_faults_step = stat.faults - before.faults;
    process->own_cpu_ns = own_cpu_ns;
    process->total = total;
    return true;
}

void process_refresh(struct process_source *source, struct process *process, bool forced,
                     int64_t now_ns)
{
    process->changed = process->is_new = false;
    if (process->gone)
        return;
    int64_t clock_ns = process->has_clock ? clock_read_ns(process->clock) : 0;
    /* A zombie's clock stands still while its parent takes over its counts. */
    if (process->has_clock && clock_ns == process->own_cpu_ns && !forced &&
        process->stat.state != 'Z')
        return;
    process->is_forced = forced;
    if (clock_ns < 0 || !read_all(source, process, clock_ns, now_ns)) {
        process->gone = true;
        return;
    }
    process->changed = process->was_read = true;
    process->read_ns = now_ns;
}

struct process *process_new(const struct process_source *source, pid_t pid, bool pinned)
{
    struct process *process = alloc_zeroed(1, sizeof *process);
    process->pid = pid;
    process->rank.number = -1;
    for (int file = 0; file < PROCESS_FILES; file++)
        process->fds[file] = -1;
    /* Under another root, the pid is not one of this machine's. */
    process->has_clock = !*source->root && clock_getcpuclockid(pid, &process->clock) == 0;
    process->is_pinned = pinned;
    return process;
}

struct process *process_open(struct process_source *source, pid_t pid, bool pinned, int64_t now_ns)
{
    struct process *process = process_new(source, pid, pinned);
    process_refresh(source, process, true, now_ns);
    if (process->gone) {
        process_close(source, process);
        return NULL;
    }
    process->is_new = true;
    process->inflow = (struct usage){0};
    return process;
}

bool process_list_children(struct process_source *source, struct process *process, pid_list *out)
{
    bool listed = read_file(source, process, PROCESS_CHILDREN);
    if (listed)
        proc_add_pids(&source->scratch, out);
    if (process->stat.threads <= 1)
        return listed;
    pid_list threads = proc_list_pids(source->root, process->pid);
    for (size_t i = 0; i < threads.count; i++)
        if (threads.items[i] != process->pid &&
            file_read(&source->scratch, "%s/proc/%d/task/%d/children", source->root, process->pid,
                      threads.items[i]))
            proc_add_pids(&source->scratch, out);
    free(threads.items);
    return listed;
}

void process_close(struct process_source *source, struct process *process)
{
    if (!process)
        return;
    for (int file = 0; file < PROCESS_FILES; file++) {
        source->spare_descriptors += process->fds[file] >= 0;
        file_close(&process->fds[file]);
    }
    free(process);
}
