/* How full each file system is. Each is asked by a thread of its own, since a dead server never
 * answers. */
#include <string.h>
#include <sys/statvfs.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/worker.h"
#include "collect/collector.h"
#include "kernel/mounts.h"

#define ANSWER_WAIT_NS (400 * NS_PER_MS)
#define MAX_MOUNTS 1024

/* They hold no files of users, or are always full. Asking autofs would mount what it guards. */
static const char *const ignored_types[] = {
    "autofs",    "binfmt_misc", "bpf",      "cgroup",  "cgroup2", "configfs",   "debugfs",
    "devpts",    "devtmpfs",    "efivarfs", "erofs",   "fusectl", "hugetlbfs",  "iso9660",
    "mqueue",    "nfsd",        "nsfs",     "proc",    "pstore",  "rpc_pipefs", "securityfs",
    "selinuxfs", "squashfs",    "sysfs",    "tracefs", NULL};
static const char *const ignored_places[] = {"/dev", "/proc", "/sys", "/run/credentials"};

struct statvfs_call {
    struct worker worker;
    char *point, *source, *type, *path;
    bool is_read_only; /* of the file system, since all of a service's mounts can be */
    bool is_listed, is_answered, has_failed;
    struct statvfs answer;
};

/* The collector's state: between samples, those still unanswered. */
typedef ARRAY(struct statvfs_call *) call_list;

static void run_call(void *state)
{
    struct statvfs_call *call = state;
    struct statvfs answer = {0};
    bool has_failed = statvfs(call->path, &answer) != 0;
    worker_lock(&call->worker);
    call->answer = answer;
    call->has_failed = has_failed;
    call->is_answered = true;
    worker_unlock_and_wake(&call->worker);
}

static void destroy(void *state)
{
    struct statvfs_call *call = state;
    free(call->point);
    free(call->source);
    free(call->type);
    free(call->path);
    free(call);
}

static bool is_ignored(const struct mount_entry *mount)
{
    if (strcmp(mount->point, "/") == 0 || strcmp(mount->point, "/dev/shm") == 0)
        return text_equals(mount->type, "rootfs");
    for (size_t i = 0; i < COUNT_OF(ignored_places); i++)
        if (mounts_path_below(mount->point, ignored_places[i]))
            return true;
    return text_is_among(mount->type, ignored_types) || text_equals(mount->type, "overlay");
}

static void add_mount(call_list *calls, const char *root, const struct mount_entry *mount)
{
    struct statvfs_call *call = NULL;
    EACH (other, *calls)
        if (strcmp((*other)->point, mount->point) == 0)
            call = *other;
    if (!call && calls->count >= MAX_MOUNTS)
        return;
    if (!call) {
        call = *ARRAY_ADD(*calls) = alloc_zeroed(1, sizeof *call);
        call->point = alloc_string(mount->point);
        call->path = alloc_format("%s%s%s", root, *root ? "/proc/1/root" : "", mount->point);
    }
    /* A later mount on the same point hides the earlier one. */
    free(call->source);
    free(call->type);
    call->source = alloc_string(mount->source);
    call->type = alloc_format("%.*s", (int)mount->type.length, mount->type.start);
    call->is_read_only = text_list_has(mount->options, ',', "ro");
    call->is_listed = true;
}

static void put_call(const struct statvfs_call *call, struct snapshot *out)
{
    const char *const *labels =
        LABELS("device", call->source, "fstype", call->type, "mountpoint", call->point);
    const struct statvfs *answer = &call->answer;
    bool is_sound = call->is_answered && !call->has_failed;
    snapshot_put(out, METRIC_FILESYSTEM_ERROR, labels, !is_sound);
    if (!is_sound)
        return;
    snapshot_put(out, METRIC_FILESYSTEM_SIZE, labels,
                 (int64_t)(answer->f_blocks * answer->f_frsize));
    snapshot_put(out, METRIC_FILESYSTEM_FREE, labels,
                 (int64_t)(answer->f_bfree * answer->f_frsize));
    snapshot_put(out, METRIC_FILESYSTEM_AVAILABLE, labels,
                 (int64_t)(answer->f_bavail * answer->f_frsize));
    snapshot_put(out, METRIC_FILESYSTEM_FILES, labels, (int64_t)answer->f_files);
    snapshot_put(out, METRIC_FILESYSTEM_FILES_FREE, labels, (int64_t)answer->f_ffree);
    snapshot_put(out, METRIC_FILESYSTEM_READ_ONLY, labels, call->is_read_only);
}

/* False if it is still unanswered. */
static bool await_call(struct statvfs_call *call, int64_t deadline_ns, struct snapshot *out)
{
    worker_lock(&call->worker);
    bool is_answered = worker_await(&call->worker, &call->is_answered, deadline_ns);
    if (call->is_listed)
        put_call(call, out);
    worker_unlock(&call->worker);
    if (is_answered)
        worker_release(&call->worker);
    else
        call->is_listed = false;
    return is_answered;
}

/* A mount that has not answered is neither asked again nor waited for. */
static bool sample_filesystems(void *state, struct tick *tick, struct error *why)
{
    call_list *calls = state;
    const char *root = tick->env->root;
    /* Under another root, "self" would still be us, with our container's mounts. */
    bool is_host = *root;
    if (is_host && !file_exists("%s/proc/1/root/", root))
        return error_system(why, "cannot reach the host's mounts through %s/proc/1/root", root);
    if (!collect_read(tick, is_host ? "/proc/1/mountinfo" : "/proc/self/mountinfo", NULL, why))
        return false;
    size_t old_count = calls->count, kept = 0;
    struct mount_entry mount;
    for (struct text lines = buffer_text(&tick->scratch); mounts_next(&lines, &mount);)
        if (!is_ignored(&mount))
            add_mount(calls, root, &mount);
    for (size_t i = old_count; i < calls->count; i++) {
        struct statvfs_call *call = calls->items[i];
        if (!worker_start(&call->worker, run_call, destroy, call))
            call->is_answered = call->has_failed = true;
    }
    int64_t deadline_ns = clock_now_ns() + ANSWER_WAIT_NS;
    for (size_t i = 0; i < calls->count; i++)
        if (!await_call(calls->items[i], i < old_count ? 0 : deadline_ns, tick->out))
            calls->items[kept++] = calls->items[i];
    calls->count = kept;
    return true;
}

const struct collector filesystem_collector = {
    .name = "filesystem",
    .about = "size and free space of file systems",
    .headline_metrics = METRICS(METRIC_FILESYSTEM_SIZE),
    .may_block = true,
    .probe = collect_root_is_live,
    .state_bytes = sizeof(call_list),
    .sample = sample_filesystems,
};
