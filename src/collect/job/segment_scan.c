#include "collect/job/segment_scan.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/number.h"

#define BLOCK_BYTES 512

/* A range of a segment that is mapped, or from 0 the bytes that one holds. */
struct extent {
    uint64_t device, inode;
    int64_t from, to;
};

typedef ARRAY(struct extent) extent_list;

static int by_segment(const void *left, const void *right)
{
    const struct extent *a = left, *b = right;
    return a->device != b->device ? COMPARE(a->device, b->device) : COMPARE(a->inode, b->inode);
}

static int by_segment_then_start(const void *left, const void *right)
{
    const struct extent *a = left, *b = right;
    return by_segment(a, b) ? by_segment(a, b) : COMPARE(a->from, b->from);
}

/* Trims the extents so that none overlap, and returns the bytes that this took off. */
static int64_t remove_overlaps(extent_list *extents)
{
    int64_t removed_bytes = 0;
    ARRAY_SORT(*extents, by_segment_then_start);
    for (size_t i = 1; i < extents->count; i++) {
        struct extent *extent = &extents->items[i], *before = extent - 1;
        if (by_segment(before, extent) == 0 && extent->from < before->to) {
            removed_bytes += min64(extent->to, before->to) - extent->from;
            extent->from = before->to;
            extent->to = max64(extent->to, before->to);
        }
    }
    return removed_bytes;
}

/* Going by the name keeps us from touching a file on a network mount, which can hang. */
static bool names_segment(struct text path)
{
    return text_skip_prefix(&path, "/memfd:") || text_skip_prefix(&path, "/dev/shm/") ||
           text_skip_prefix(&path, "/SYSV") || text_skip_prefix(&path, "/dev/zero");
}

/* "7f00-7f10 rw-s 00000000 00:01 1234 /memfd:heap (deleted)" */
static bool parse_mapping(struct text line, struct extent *out)
{
    struct text path = line;
    text_skip_words(&path, 5);
    if (!names_segment(text_word(&path)))
        return false;
    char fields[128], *at;
    text_copy(line, fields, sizeof fields);
    uint64_t start = strtoull(fields, &at, 16), end = strtoull(at + (*at == '-'), &at, 16);
    at += strspn(at, " rwxsp-");
    uint64_t offset = strtoull(at, &at, 16);
    unsigned major = (unsigned)strtoul(at, &at, 16);
    unsigned minor = (unsigned)strtoul(at + (*at == ':'), &at, 16);
    *out = (struct extent){makedev(major, minor), strtoull(at, NULL, 10), (int64_t)offset,
                           (int64_t)(offset + end - start)};
    return true;
}

static void add_mappings(const char *root, struct segment_user *user, extent_list *mapped,
                         struct buffer *scratch)
{
    if (!user->segments.resident_bytes ||
        !file_read(scratch, "%s/proc/%d/maps", root, user->memory_pid))
        return;
    extent_list own = {0};
    struct extent extent;
    struct text lines = buffer_text(scratch);
    for (struct text line; text_split(&lines, '\n', &line);)
        if (parse_mapping(line, &extent))
            *ARRAY_ADD(own) = extent;
    user->segments.repeated_bytes = remove_overlaps(&own);
    EACH (part, own)
        *ARRAY_ADD(*mapped) = *part;
    free(own.items);
}

static bool leads_to_segment(int folder, const char *name)
{
    char path[16];
    ssize_t length = *name == '.' ? 0 : readlinkat(folder, name, path, sizeof path);
    return length > 0 && names_segment((struct text){path, (size_t)length});
}

/* A named file that is only read was most likely there before the job. */
static bool read_held_file(int folder, const char *name, struct extent *out)
{
    struct stat link, file;
    struct statfs system;
    int fd = openat(folder, name, O_PATH | O_CLOEXEC);
    bool is_held = fd >= 0 && fstatfs(fd, &system) == 0 && system.f_type == TMPFS_MAGIC &&
                   fstat(fd, &file) == 0 &&
                   (!file.st_nlink || (fstatat(folder, name, &link, AT_SYMLINK_NOFOLLOW) == 0 &&
                                       (link.st_mode & S_IWUSR)));
    file_close(&fd);
    if (is_held)
        *out = (struct extent){file.st_dev, file.st_ino, 0, file.st_blocks * BLOCK_BYTES};
    return is_held;
}

static void add_held_files(const char *root, struct segment_user *user, extent_list *held)
{
    DIR *folder = user->segments.had_none_open
                      ? NULL
                      : file_open_directory("%s/proc/%d/fd", root, user->memory_pid);
    if (!folder)
        return;
    struct extent extent;
    user->segments.had_none_open = true;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        if (!leads_to_segment(dirfd(folder), entry->d_name))
            continue;
        user->segments.had_none_open = false;
        if (read_held_file(dirfd(folder), entry->d_name, &extent))
            *ARRAY_ADD(*held) = extent;
    }
    closedir(folder);
}

static int64_t detached_system_v_bytes(const struct segment_scan *scan, struct buffer *scratch)
{
    enum {
        CREATOR = 4,
        ATTACHMENTS = 6,
        RESIDENT = 14,
        COLUMNS
    };
    int64_t bytes = 0, column[COLUMNS];
    if (!file_read(scratch, "%s/proc/sysvipc/shm", scan->root))
        return 0;
    struct text lines = buffer_text(scratch);
    for (struct text line; text_split(&lines, '\n', &line);) {
        int count = 0;
        while (count < COLUMNS && text_integer(&line, &column[count]))
            count++;
        if (count == COLUMNS && !column[ATTACHMENTS] &&
            ARRAY_FIND(user, scan->users, user->pid == column[CREATOR]))
            bytes += column[RESIDENT];
    }
    return bytes;
}

static void add_up(struct held_segments *out, extent_list *held, extent_list *mapped)
{
    remove_overlaps(held);
    remove_overlaps(mapped);
    EACH (extent, *held)
        out->bytes += extent->to - extent->from;
    EACH (extent, *mapped) {
        bool is_held =
            held->count && bsearch(extent, held->items, held->count, sizeof *extent, by_segment);
        *(is_held ? &out->mapped_bytes : &out->others_mapped_bytes) += extent->to - extent->from;
    }
}

static void run(void *state)
{
    struct segment_scan *scan = state;
    struct buffer scratch = {0};
    extent_list held = {0}, mapped = {0};
    for (size_t i = 0; i < scan->users.count && !scan->cancelled; i++) {
        add_mappings(scan->root, &scan->users.items[i], &mapped, &scratch);
        add_held_files(scan->root, &scan->users.items[i], &held);
    }
    scan->held.bytes = detached_system_v_bytes(scan, &scratch);
    add_up(&scan->held, &held, &mapped);
    free(held.items);
    free(mapped.items);
    buffer_free(&scratch);
    scan->cpu_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    scan->done = true;
}

static void destroy(void *state)
{
    struct segment_scan *scan = state;
    free(scan->users.items);
    free(scan);
}

struct segment_scan *segment_scan_start(const struct process_set *set)
{
    struct segment_scan *scan = alloc_zeroed(1, sizeof *scan);
    scan->root = set->source.root;
    EACH_PROCESS (process, set)
        *ARRAY_ADD(scan->users) = (struct segment_user){
            .pid = process->pid,
            .memory_pid = process->memory_pid,
            .stack_address = process->stat.stack_address,
            .segments = {.resident_bytes = process->memory.shared_bytes,
                         .had_none_open = process->segments.had_none_open && process->has_clock &&
                                          process->segments.cpu_ns == process->own_cpu_ns,
                         .cpu_ns = process->own_cpu_ns}};
    if (!worker_start(&scan->worker, run, destroy, scan))
        scan->done = true;
    return scan;
}

void segment_scan_release(struct segment_scan *scan)
{
    scan->cancelled = true;
    worker_release(&scan->worker);
}
