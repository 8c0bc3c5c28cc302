#include "kernel/proc_parse.h"

#include <dirent.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "base/bounded_read.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/number.h"

#define PF_FORKNOEXEC 0x40
#define PF_KTHREAD 0x200000

/* Numbered as in proc_pid_stat(5). */
enum {
    PPID = 4,
    FLAGS = 9,
    MINFLT = 10,
    CMINFLT = 11,
    MAJFLT = 12,
    CMAJFLT = 13,
    UTIME = 14,
    STIME = 15,
    CUTIME = 16,
    CSTIME = 17,
    NUM_THREADS = 20,
    STARTTIME = 22,
    VSIZE = 23,
    RSS = 24,
    STARTSTACK = 28,
    SIGIGNORE = 33,
    PROCESSOR = 39,
};

bool proc_is_ours(void)
{
    char self[16] = "";
    return readlink("/proc/self", self, sizeof self - 1) > 0 && strtol(self, NULL, 10) == getpid();
}

/* The command name may itself hold ") ", so fields are counted from the last ')'. */
bool proc_stat_parse(struct text line, struct proc_stat *out)
{
    const char *open = memchr(line.start, '(', line.length);
    const char *close = memrchr(line.start, ')', line.length);
    if (!open || !close || close < open)
        return false;
    struct text rest = {close + 1, line.length - (size_t)(close + 1 - line.start)};
    struct text state = text_word(&rest);
    int64_t field[PROCESSOR + 1];
    for (int i = PPID; i <= PROCESSOR; i++)
        if (!text_integer(&rest, &field[i]))
            return false;
    *out = (struct proc_stat){
        .state = state.start[0],
        .parent = (pid_t)field[PPID],
        .has_not_executed = field[FLAGS] & PF_FORKNOEXEC,
        .is_kernel_thread = field[FLAGS] & PF_KTHREAD,
        .faults = field[MINFLT] + field[MAJFLT],
        .major_faults = field[MAJFLT],
        .children_faults = field[CMINFLT] + field[CMAJFLT],
        .cpu_ns = (field[UTIME] + field[STIME]) * NS_PER_TICK,
        .system_ns = field[STIME] * NS_PER_TICK,
        .children_cpu_ns = (field[CUTIME] + field[CSTIME]) * NS_PER_TICK,
        .children_system_ns = field[CSTIME] * NS_PER_TICK,
        .threads = field[NUM_THREADS],
        .start_ticks = field[STARTTIME],
        .virtual_bytes = field[VSIZE],
        .resident_pages = field[RSS],
        .stack_address = field[STARTSTACK],
        .ignored_signals = (uint64_t)field[SIGIGNORE],
        .core = (int)field[PROCESSOR],
    };
    text_copy((struct text){open + 1, (size_t)(close - open - 1)}, out->name, sizeof out->name);
    text_make_printable(out->name);
    return true;
}

bool proc_stat_read(const char *root, pid_t pid, struct proc_stat *out)
{
    struct buffer content = {0};
    int fd = file_open("%s/proc/%d/stat", root, pid);
    bool done = proc_stat_parse(file_reread_text(fd, &content), out);
    file_close(&fd);
    buffer_free(&content);
    return done;
}

bool proc_stat_ignores(const struct proc_stat *stat, int signal)
{
    return (stat->ignored_signals >> (signal - 1)) & 1;
}

bool proc_stat_has_exited(const struct proc_stat *stat)
{
    return stat->state == 'X' || (stat->state == 'Z' && stat->threads <= 1);
}

bool proc_memory_parse(struct text status, struct proc_memory *out)
{
    *out = (struct proc_memory){0};
    bool has_memory = false;
    for (struct text line; text_split(&status, '\n', &line);) {
        int64_t *bytes = text_skip_prefix(&line, "VmHWM:")          ? &out->high_water_bytes
                         : text_skip_prefix(&line, "RssAnon:")      ? &out->anonymous_bytes
                         : text_skip_prefix(&line, "RssFile:")      ? &out->file_bytes
                         : text_skip_prefix(&line, "RssShmem:")     ? &out->shared_bytes
                         : text_skip_prefix(&line, "VmSwap:")       ? &out->swap_bytes
                         : text_skip_prefix(&line, "HugetlbPages:") ? &out->hugetlb_bytes
                                                                    : NULL;
        if (bytes && text_integer(&line, bytes))
            *bytes *= KIB;
        has_memory |= bytes == &out->shared_bytes;
        if (bytes == &out->hugetlb_bytes)
            break;
    }
    return has_memory;
}

bool proc_io_parse(struct text lines, struct proc_io *out)
{
    return text_keyed_integer(lines, "rchar", &out->read_chars) &&
           text_keyed_integer(lines, "wchar", &out->written_chars) &&
           text_keyed_integer(lines, "syscr", &out->read_calls) &&
           text_keyed_integer(lines, "syscw", &out->write_calls) &&
           text_keyed_integer(lines, "read_bytes", &out->read_bytes) &&
           text_keyed_integer(lines, "write_bytes", &out->write_bytes);
}

int64_t proc_read_status(const char *root, pid_t pid, const char *key)
{
    int64_t value;
    return file_read_keyed(&value, key, "%s/proc/%d/status", root, pid) ? value : -1;
}

static int by_start(const void *left, const void *right)
{
    const struct proc_start *a = left, *b = right;
    return a->ticks != b->ticks ? COMPARE(a->ticks, b->ticks) : a->pid - b->pid;
}

proc_start_list proc_sort_by_start(const char *root, pid_list pids, proc_test *is_left_out)
{
    proc_start_list starts = {0};
    struct proc_stat stat;
    EACH (pid, pids)
        if (proc_stat_read(root, *pid, &stat) && !(is_left_out && is_left_out(root, *pid, &stat)))
            *ARRAY_ADD(starts) = (struct proc_start){*pid, stat.parent, stat.start_ticks};
    ARRAY_SORT(starts, by_start);
    return starts;
}

int64_t proc_reread_number(int fd, int position, struct buffer *scratch)
{
    int64_t value = 0;
    struct text rest = file_reread_text(fd, scratch);
    text_skip_words(&rest, position);
    text_integer(&rest, &value);
    return value;
}

pid_list proc_list_pids(const char *root, pid_t process)
{
    pid_list pids = {0};
    DIR *directory = process ? file_open_directory("%s/proc/%d/task", root, process)
                             : file_open_directory("%s/proc", root);
    for (const struct dirent *entry; directory && (entry = readdir(directory));)
        if (entry->d_name[0] >= '1' && entry->d_name[0] <= '9')
            *ARRAY_ADD(pids) = (pid_t)strtol(entry->d_name, NULL, 10);
    if (directory)
        closedir(directory);
    return pids;
}

/* A thread has no clock of this kind. */
bool proc_is_process(pid_t pid)
{
    clockid_t clock;
    return clock_getcpuclockid(pid, &clock) == 0;
}

char *proc_read_variable(const char *root, pid_t pid, const char *name)
{
    struct buffer content = {0};
    char *value = NULL;
    bounded_read(&content, SIZE_MAX, "%s/proc/%d/environ", root, pid);
    struct text rest = buffer_text(&content);
    for (struct text entry; !value && text_split(&rest, '\0', &entry);)
        if (text_skip_prefix(&entry, name) && text_skip_prefix(&entry, "="))
            value = alloc_string(entry.start);
    buffer_free(&content);
    return value;
}

void proc_add_pids(const struct buffer *content, pid_list *out)
{
    struct text rest = buffer_text(content);
    for (int64_t pid; text_integer(&rest, &pid);)
        *ARRAY_ADD(*out) = (pid_t)pid;
}

void proc_add_children(pid_t pid, pid_t thread, pid_list *out)
{
    struct buffer content = {0};
    if (file_read(&content, "/proc/%d/task/%d/children", pid, thread))
        proc_add_pids(&content, out);
    buffer_free(&content);
}

pid_list proc_list_children(pid_t pid)
{
    pid_list children = {0};
    proc_add_children(pid, pid, &children);
    return children;
}
