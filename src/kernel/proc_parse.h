/* Parsers for the files under /proc/PID. */
#pragma once

#include <sys/types.h>

#include "base/alloc.h"
#include "base/buffer.h"

#define PROC_NAME_SIZE 64
/* Ends a walk up to a process's ancestors, since reused pids can form a loop. */
#define PROC_MAX_DEPTH 1024
#define PROC_LOADAVG_LAST_PID 4

typedef ARRAY(pid_t) pid_list;

struct proc_stat {
    char name[PROC_NAME_SIZE];
    char state;
    pid_t parent;
    bool has_not_executed; /* forked, and still runs its parent's program */
    bool is_kernel_thread;
    int64_t faults, children_faults;
    int64_t major_faults; /* those of `faults` that waited for storage or swap */
    int64_t cpu_ns, system_ns, children_cpu_ns, children_system_ns;
    int64_t threads;
    int64_t start_ticks; /* since boot; with the pid, it identifies the process */
    int64_t virtual_bytes, resident_pages;
    int64_t stack_address; /* random for each exec, and kept by fork; 0 if it is hidden from us */
    uint64_t ignored_signals;
    int core;
};

struct proc_memory {
    int64_t anonymous_bytes, shared_bytes, file_bytes;
    int64_t high_water_bytes; /* of the three together */
    int64_t swap_bytes, hugetlb_bytes;
};

struct proc_io {
    int64_t read_chars, written_chars, read_calls, write_calls, read_bytes, write_bytes;
};

struct proc_start {
    pid_t pid, parent;
    int64_t ticks;
};

typedef ARRAY(struct proc_start) proc_start_list;
typedef bool proc_test(const char *root, pid_t pid, const struct proc_stat *stat);

/* False if /proc is missing, or numbers processes as another PID namespace does. */
bool proc_is_ours(void);

bool proc_stat_parse(struct text line, struct proc_stat *out);
bool proc_stat_read(const char *root, pid_t pid, struct proc_stat *out);
bool proc_stat_ignores(const struct proc_stat *stat, int signal);
/* A zombie, unless only its first thread has ended. */
bool proc_stat_has_exited(const struct proc_stat *stat);
/* False, with zeros, for a process with no memory of its own. */
bool proc_memory_parse(struct text status, struct proc_memory *out);
bool proc_io_parse(struct text lines, struct proc_io *out);
/* The first number after a key of its `status`, such as "Uid"; -1 if it cannot be read. */
int64_t proc_read_status(const char *root, pid_t pid, const char *key);
/* Oldest first, which puts parents before their children. It leaves out those that are gone, and
 * those that `is_left_out` picks, unless that is NULL. The caller frees `items`. */
proc_start_list proc_sort_by_start(const char *root, pid_list pids, proc_test *is_left_out);
/* The number at a position among the words of an open file; 0 if it cannot be read. */
int64_t proc_reread_number(int fd, int position, struct buffer *scratch);
/* Those of the node, or with a `process` its threads. The caller frees `items`. */
pid_list proc_list_pids(const char *root, pid_t process);
/* Whether a process of this machine has that pid. A thread does not count. */
bool proc_is_process(pid_t pid);
/* A variable as the process got it at exec, or NULL. The caller frees it. */
char *proc_read_variable(const char *root, pid_t pid, const char *name);
/* Adds the pids of a file such as `children`. */
void proc_add_pids(const struct buffer *content, pid_list *out);
/* Adds the children of one thread. */
void proc_add_children(pid_t pid, pid_t thread, pid_list *out);
/* Those of its first thread, in order of birth. The caller frees `items`. */
pid_list proc_list_children(pid_t pid);
