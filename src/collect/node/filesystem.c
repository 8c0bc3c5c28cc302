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
static const char *const dull_types[] = {
    "autofs",    "binfmt_misc", "bpf",      "cgroup",  "cgroup2", "configfs",   "debugfs",
    "devpts",    "devtmpfs",    "efivarfs", "erofs",   "fusectl", "hugetlbfs",  "iso9660",
    "mqueue",    "nfsd",        "nsfs",     "proc",    "pstore",  "rpc_pipefs", "securityfs",
    "selinuxfs", "squashfs",    "sysfs",    "tracefs", NULL};
static const char *const dull_places[] = {"/dev", "/proc", "/sys", "/run/credentials"};

struct question {
    struct worker worker;
    char *point, *source, *type, *path;
    bool is_read_only; /* itself: a service sees every mount so */
    bool is_listed, is_answered, has_failed;
    struct statvfs answer;
};

struct filesystems {
    const struct collect_env *env;
    ARRAY(struct question *) questions; /* between samples, those still unanswered */
};

static void ask(void *state)
{
    struct question *question = state;
    struct statvfs answer = {0};
    bool has_failed = statvfs(question->path, &answer) != 0;
    worker_lock(&question->worker);
    question->answer = answer;
    question->has_failed = has_failed;
    question->is_answered = true;
    worker_unlock_and_wake(&question->worker);
}

static void destroy(void *state)
{
    struct question *question = state;
    free(question->point);
    free(question->source);
    free(question->type);
    free(question->path);
    free(question);
}

static bool is_dull(const struct mount_entry *mount)
{
    if (strcmp(mount->point, "/") == 0 || strcmp(mount->point, "/dev/shm") == 0)
        return text_equals(mount->type, "rootfs");
    for (size_t i = 0; i < COUNT_OF(dull_places); i++)
        if (mounts_path_below(mount->point, dull_places[i]))
            return true;
    return text_is_among(mount->type, dull_types) || text_equals(mount->type, "overlay");
}

static void add_mount(struct filesystems *all, const struct mount_entry *mount)
{
    struct question *question = NULL;
    EACH (other, all->questions)
        if (strcmp((*other)->point, mount->point) == 0)
            question = *other;
    if (!question && all->questions.count >= MAX_MOUNTS)
        return;
    if (!question) {
        question = *ARRAY_ADD(all->questions) = alloc_zeroed(1, sizeof *question);
        question->point = alloc_string(mount->point);
        question->path = alloc_format("%s%s%s", all->env->root,
                                      *all->env->root ? "/proc/1/root" : "", mount->point);
    }
    /* A later mount on the same point hides the earlier one. */
    free(question->source);
    free(question->type);
    question->source = alloc_string(mount->source);
    question->type = alloc_format("%.*s", (int)mount->type.length, mount->type.start);
    question->is_read_only = text_list_has(mount->options, ',', "ro");
    question->is_listed = true;
}

static void put_question(const struct question *question, struct snapshot *out)
{
    const char *const *labels =
        LABELS("device", question->source, "fstype", question->type, "mountpoint", question->point);
    const struct statvfs *answer = &question->answer;
    bool is_sound = question->is_answered && !question->has_failed;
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
    snapshot_put(out, METRIC_FILESYSTEM_READ_ONLY, labels, question->is_read_only);
}

/* False if it is still unanswered. */
static bool settle(struct question *question, int64_t deadline_ns, struct snapshot *out)
{
    worker_lock(&question->worker);
    bool is_answered = worker_await(&question->worker, &question->is_answered, deadline_ns);
    if (question->is_listed)
        put_question(question, out);
    worker_unlock(&question->worker);
    if (is_answered)
        worker_release(&question->worker);
    else
        question->is_listed = false;
    return is_answered;
}

/* A mount that has not answered is neither asked again nor waited for. */
static bool sample_filesystems(void *state, struct tick *tick, struct error *why)
{
    struct filesystems *all = state;
    /* Under another root, "self" would still be us, with our container's mounts. */
    bool is_host = *all->env->root;
    if (is_host && !file_exists("%s/proc/1/root/", all->env->root))
        return error_system(why, "cannot reach the host's mounts through %s/proc/1/root",
                            all->env->root);
    if (!collect_read(all->env, is_host ? "/proc/1/mountinfo" : "/proc/self/mountinfo", NULL, tick,
                      why))
        return false;
    size_t old_count = all->questions.count, kept = 0;
    struct mount_entry mount;
    for (struct text lines = buffer_text(&tick->scratch); mounts_next(&lines, &mount);)
        if (!is_dull(&mount))
            add_mount(all, &mount);
    for (size_t i = old_count; i < all->questions.count; i++) {
        struct question *question = all->questions.items[i];
        if (!worker_start(&question->worker, ask, destroy, question))
            question->is_answered = question->has_failed = true;
    }
    int64_t deadline_ns = clock_now_ns() + ANSWER_WAIT_NS;
    for (size_t i = 0; i < all->questions.count; i++)
        if (!settle(all->questions.items[i], i < old_count ? 0 : deadline_ns, tick->out))
            all->questions.items[kept++] = all->questions.items[i];
    all->questions.count = kept;
    return true;
}

static void *open_filesystems(const struct collect_env *env, struct snapshot *out,
                              struct error *why)
{
    (void)out;
    (void)why;
    struct filesystems *all = alloc_zeroed(1, sizeof *all);
    all->env = env;
    return all;
}

const struct collector filesystem_collector = {
    .name = "filesystem",
    .about = "size and free space of file systems",
    .headline_metrics = METRICS(METRIC_FILESYSTEM_SIZE),
    .may_block = true,
    .probe = collect_root_is_live,
    .open = open_filesystems,
    .sample = sample_filesystems,
};
