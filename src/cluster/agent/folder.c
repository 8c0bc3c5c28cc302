#include "cluster/agent/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/number.h"
#include "base/worker.h"
#include "cluster/agent/file_names.h"
#include "cluster/agent/owner_access.h"

#define FOLDER_MODE 0750
#define JOBS_FILE "jobs.json"
#define FILE_CLOSE_WAIT_NS (2 * NS_PER_SECOND)
#define CLOSE_WAIT_NS (10 * NS_PER_SECOND)
#define SHIPPING_WAIT_NS (20 * NS_PER_SECOND)
#define LONGEST_PRUNE_PAUSE_NS (60 * NS_PER_SECOND)
#define RETRY_PAUSE_NS NS_PER_SECOND
/* What each pass may spend on the files of earlier agents. */
#define CATCHING_UP_NS (200 * NS_PER_MS)
#define MOST_UNWRITTEN_BYTES ((size_t)(64 * MIB))

typedef ARRAY(struct segment *) segment_list;

/* A closed file whose end waits for room on the disk. */
struct unfinished_file {
    char *path;
    struct file_rest rest;
    int64_t owner_uid; /* 0 unless that user is still to be let in */
};

struct folder {
    struct worker worker;
    const char *top;
    char *path;
    struct folder_limits limits;
    say_function *say;
    struct shipper *shipper;      /* may be NULL */
    struct async_thread *writing; /* of all its files */
    int lock_fd;
    struct taken_seconds taken;               /* the tick's own */
    bool is_failing;                          /* the tick's own */
    ARRAY(struct unfinished_file) unfinished; /* the thread's own */
    struct owner_access access;               /* the thread's own */
    /* Under the lock. Only the tick changes `open`. */
    segment_list open, finished;
    struct file_names names;
    char *unsaved_jobs; /* the next content of their file; "" for no file, and NULL for no change */
    bool has_new_owner, was_restored, closing, closed, lost_some;
};

struct own_file {
    char *path;
    int64_t bytes, written_ns; /* on the wall clock */
    int64_t age_ns;
    bool is_open, was_sent, is_removed;
};

typedef ARRAY(struct own_file) own_file_list;

static int by_age(const void *left, const void *right)
{
    const struct own_file *a = left, *b = right;
    int order = COMPARE(a->written_ns, b->written_ns);
    return order ? order : strcmp(a->path, b->path);
}

/* The one that was written to longest ago comes first. Files with other names are left alone. */
static own_file_list list_own_files(const char *folder)
{
    own_file_list files = {0};
    string_list paths = file_list_paths(FILE_NAMES_PATTERN, "%s", folder);
    struct stat status;
    EACH (path, paths)
        if (lstat(*path, &status) == 0 && S_ISREG(status.st_mode))
            *ARRAY_ADD(files) = (struct own_file){
                .path = alloc_string(*path),
                .bytes = status.st_size,
                .written_ns = status.st_mtim.tv_sec * NS_PER_SECOND + status.st_mtim.tv_nsec};
    string_list_free(&paths);
    ARRAY_SORT(files, by_age);
    return files;
}

static void free_own_files(own_file_list *files)
{
    EACH (file, *files)
        free(file->path);
    free(files->items);
}

static bool is_among(segment_list segments, const struct own_file *file)
{
    EACH (segment, segments)
        if (strcmp((*segment)->name, basename(file->path)) == 0)
            return true;
    return false;
}

/* A running agent closes a file at least once in each part of the limit on age. So a longer pause
 * may be a step of the clock, and counts as no more than one part. */
static void measure_ages(own_file_list files, int64_t longest_pause_ns)
{
    int64_t later_ns = clock_read_ns(CLOCK_REALTIME), age_ns = 0;
    for (size_t i = files.count; i-- > 0;) {
        struct own_file *file = &files.items[i];
        age_ns += min64(at_least_zero(later_ns - file->written_ns), longest_pause_ns);
        file->age_ns = age_ns;
        later_ns = file->written_ns;
    }
}

/* Returns the bytes that it has freed. */
static int64_t remove_file(struct folder *folder, struct own_file *file)
{
    file->is_removed = unlink(file->path) == 0 || errno == ENOENT;
    if (!file->is_removed) {
        folder->say("cannot remove %s: %s", file->path, strerror(errno));
        return 0;
    }
    shipper_release(folder->shipper, basename(file->path));
    worker_lock(&folder->worker);
    file_names_remove(&folder->names, basename(file->path));
    worker_unlock(&folder->worker);
    return file->bytes;
}

/* A file that ClickHouse lacks goes only for want of room, and after all those that it has. */
static void prune(struct folder *folder)
{
    own_file_list files = list_own_files(folder->path);
    measure_ages(files, folder->limits.age_ns / FOLDER_PARTS);
    worker_lock(&folder->worker);
    EACH (file, files)
        file->is_open = is_among(folder->open, file) || is_among(folder->finished, file);
    worker_unlock(&folder->worker);

    /* Twice the open files' part, since they pass it before they are closed. */
    int64_t room = folder->limits.bytes - 2 * (folder->limits.bytes / FOLDER_PARTS), bytes = 0;
    EACH (file, files) {
        bytes += file->is_open ? 0 : file->bytes;
        file->was_sent = shipper_has_sent(folder->shipper, basename(file->path));
    }
    EACH (file, files)
        if (!file->is_open && file->was_sent &&
            (bytes > room || file->age_ns > folder->limits.age_ns))
            bytes -= remove_file(folder, file);
    size_t unsent = 0;
    const char *newest_unsent = NULL;
    EACH (file, files) {
        if (file->is_open || file->was_sent || bytes <= room)
            continue;
        bytes -= remove_file(folder, file);
        unsent += file->is_removed;
        newest_unsent = file->is_removed ? basename(file->path) : newest_unsent;
    }
    if (unsent)
        folder->say("the folder is full (--max-size): dropped the oldest %zu recording(s), up to "
                    "%s, before ClickHouse had all of them",
                    unsent, newest_unsent);
    if (ARRAY_FIND(file, files, file->is_removed))
        owner_access_remove_dead_links(&folder->access);
    free_own_files(&files);
}

static void let_go(struct folder *folder, struct unfinished_file *file)
{
    if (file->owner_uid)
        owner_access_grant(&folder->access, basename(file->path), file->owner_uid);
    if (!file->rest.is_stalled) /* else it may yet grow */
        shipper_release(folder->shipper, basename(file->path));
    buffer_free(&file->rest.bytes);
    free(file->path);
    file->path = NULL;
}

static int by_unwritten_bytes(const void *left, const void *right)
{
    const struct unfinished_file *a = left, *b = right;
    return COMPARE(a->rest.bytes.length, b->rest.bytes.length);
}

/* The smallest come first, on the disk and in memory, so that the most jobs get their ends. False
 * if anything was given up. */
static bool finish_files(struct folder *folder, bool is_last_try)
{
    bool is_whole = true;
    size_t kept_bytes = 0;
    ARRAY_SORT(folder->unfinished, by_unwritten_bytes);
    EACH (file, folder->unfinished) {
        if (!file_rest_write(&file->rest, file->path)) {
            bool is_removed = errno == ENOENT && file->rest.exists;
            kept_bytes += file->rest.bytes.length;
            if (!is_last_try && !is_removed && kept_bytes <= MOST_UNWRITTEN_BYTES)
                continue;
            folder->say("cannot finish %s: %s", file->path, strerror(errno));
            is_whole = false;
        }
        let_go(folder, file);
    }
    ARRAY_KEEP(file, folder->unfinished, file->path);
    return is_whole;
}

/* False if anything was lost. */
static bool close_files(struct folder *folder, segment_list segments)
{
    bool is_whole = true;
    int64_t deadline_ns = clock_now_ns() + FILE_CLOSE_WAIT_NS;
    EACH (segment, segments) {
        struct error why;
        struct unfinished_file file = {.path =
                                           alloc_format("%s/%s", folder->path, (*segment)->name)};
        if ((*segment)->owner_uid != (*segment)->reader_uid)
            file.owner_uid = (*segment)->owner_uid;
        if (!segment_close(*segment, max64(deadline_ns, clock_now_ns() + 100 * NS_PER_MS),
                           &file.rest, &why)) {
            folder->say("%s", why.text);
            is_whole = false;
        }
        if (file.rest.bytes.length)
            *ARRAY_ADD(folder->unfinished) = file;
        else
            let_go(folder, &file);
    }
    free(segments.items);
    return is_whole;
}

/* False if a file has not been made yet. Only this thread frees segments. */
static bool let_owners_in(struct folder *folder)
{
    struct grant {
        struct segment *segment;
        int64_t uid;
    };
    ARRAY(struct grant) due = {0};
    worker_lock(&folder->worker);
    folder->has_new_owner = false;
    EACH (segment, folder->open)
        if ((*segment)->owner_uid != (*segment)->reader_uid)
            *ARRAY_ADD(due) = (struct grant){*segment, (*segment)->owner_uid};
    worker_unlock(&folder->worker);
    bool is_done = true;
    EACH (grant, due) {
        if (owner_access_grant(&folder->access, grant->segment->name, grant->uid))
            grant->segment->reader_uid = grant->uid;
        else
            is_done = false;
    }
    free(due.items);
    owner_access_grant_earlier(&folder->access, clock_now_ns() + CATCHING_UP_NS);
    return is_done && !folder->access.earlier.count;
}

static bool make_folder(const char *path, struct error *why)
{
    return mkdir(path, FOLDER_MODE) == 0 || errno == EEXIST ||
           error_system(why, "cannot make the folder %s", path);
}

/* Some shared file systems have no locks, which must not keep the agent from running. */
static bool claim(struct folder *folder, struct error *why)
{
    file_make_directories(folder->top);
    if (!make_folder(folder->top, why) || !make_folder(folder->path, why))
        return false;
    char *path = alloc_format("%s/lock", folder->path);
    file_close(&folder->lock_fd);
    folder->lock_fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
    free(path);
    if (folder->lock_fd < 0)
        return error_system(why, "cannot write in %s", folder->path);
    if (flock(folder->lock_fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        return error_set(why, "another agent is recording to %s", folder->path);
    return true;
}

/* The open files went with it, so they must be started again. */
static void restore_if_removed(struct folder *folder)
{
    struct stat lock;
    struct error why;
    if (fstat(folder->lock_fd, &lock) == 0 && lock.st_nlink)
        return;
    bool is_back = claim(folder, &why);
    folder->access.has_opened_folders = false;
    folder->say("%s was removed; %s", folder->path, is_back ? "starting it again" : why.text);
    worker_lock(&folder->worker);
    folder->was_restored |= is_back;
    worker_unlock(&folder->worker);
}

/* A failure leaves the file before, and the recordings tell of the disk's trouble. */
static void write_jobs(const struct folder *folder, const char *content)
{
    struct error why;
    char *path = alloc_format("%s/" JOBS_FILE, folder->path);
    if (*content)
        file_replace(path, text_of(content), &why);
    else
        unlink(path);
    free(path);
}

static void maintain(void *state)
{
    struct folder *folder = state;
    int64_t pause_ns = min64(folder->limits.age_ns / FOLDER_PARTS, LONGEST_PRUNE_PAUSE_NS);
    int64_t prune_ns = 0;
    for (bool last = false; !last;) {
        if (clock_now_ns() >= prune_ns) {
            restore_if_removed(folder);
            prune(folder);
            prune_ns = clock_now_ns() + pause_ns;
        }
        bool must_retry = !let_owners_in(folder) || folder->unfinished.count;
        int64_t deadline_ns =
            must_retry ? min64(prune_ns, clock_now_ns() + RETRY_PAUSE_NS) : prune_ns;
        worker_lock(&folder->worker);
        while (!folder->closing && !folder->finished.count && !folder->unsaved_jobs &&
               !folder->has_new_owner && worker_wait(&folder->worker, deadline_ns))
            continue;
        segment_list finished = folder->finished;
        folder->finished = (segment_list){0};
        char *jobs = folder->unsaved_jobs;
        folder->unsaved_jobs = NULL;
        last = folder->closing;
        worker_unlock(&folder->worker);

        prune_ns = finished.count ? 0 : prune_ns;
        bool is_whole = close_files(folder, finished);
        is_whole &= finish_files(folder, last);
        if (jobs)
            write_jobs(folder, jobs);
        free(jobs);
        if (last)
            prune(folder);
        worker_lock(&folder->worker);
        folder->lost_some |= !is_whole;
        folder->closed = last;
        worker_unlock_and_wake(&folder->worker);
    }
}

static void destroy(void *state)
{
    struct folder *folder = state;
    shipper_free(folder->shipper);
    if (folder->writing)
        async_thread_release(folder->writing);
    file_close(&folder->lock_fd);
    free(folder->open.items);
    free(folder->unfinished.items);
    string_list_free(&folder->access.earlier);
    free(folder->unsaved_jobs);
    free(folder->taken.spans.items);
    free(folder->names.times_ms.items);
    free(folder->path);
    free(folder);
}

struct folder *folder_open(const char *top, const char *host, struct folder_limits limits,
                           const struct shipper_options *shipping, say_function *say,
                           struct error *why)
{
    struct folder *folder = alloc_zeroed(1, sizeof *folder);
    *folder = (struct folder){.top = top,
                              .path = alloc_format("%s/%s", top, host),
                              .limits = limits,
                              .say = say,
                              .lock_fd = -1};
    umask(umask(0) | (0777 & ~FOLDER_MODE));
    if (!claim(folder, why) || (shipping->client && !(folder->shipper = shipper_start(
                                                          folder->path, shipping, say, why)))) {
        destroy(folder);
        return NULL;
    }
    taken_seconds_load(&folder->taken, folder->path);
    file_names_load(&folder->names, folder->path);
    folder->access = (struct owner_access){.top = top, .path = folder->path, .say = say};
    owner_access_find_earlier(&folder->access);
    folder->writing = async_thread_start();
    if (worker_start(&folder->worker, maintain, destroy, folder))
        return folder;
    error_system(why, "cannot start a thread");
    worker_release(&folder->worker);
    return NULL;
}

bool folder_was_just_in_use(const struct folder *folder)
{
    own_file_list files = list_own_files(folder->path);
    bool was = files.count && files.items[files.count - 1].written_ns >
                                  clock_read_ns(CLOCK_REALTIME) - 2 * NS_PER_SECOND;
    free_own_files(&files);
    return was;
}

struct taken_seconds *folder_taken_seconds(struct folder *folder)
{
    return &folder->taken;
}

json_t *folder_load_jobs(const struct folder *folder)
{
    struct buffer content = {0};
    file_remove_drafts(folder->path, JOBS_FILE);
    json_t *saved = file_read(&content, "%s/" JOBS_FILE, folder->path)
                        ? json_loadb(content.bytes, content.length, 0, NULL)
                        : NULL;
    buffer_free(&content);
    return saved;
}

void folder_save_jobs(struct folder *folder, char *content)
{
    worker_lock(&folder->worker);
    free(folder->unsaved_jobs);
    folder->unsaved_jobs = content;
    worker_unlock_and_wake(&folder->worker);
}

struct segment *folder_start_file(struct folder *folder, const char *stem, bool continues)
{
    worker_lock(&folder->worker);
    char *name = file_names_add(&folder->names, stem, clock_read_ns(CLOCK_REALTIME) / NS_PER_MS);
    worker_unlock(&folder->worker);
    struct segment *segment =
        segment_open(folder->writing, folder->path, name, continues, &folder->taken);
    shipper_hold(folder->shipper, segment->name); /* the file is made at its first flush */
    worker_lock(&folder->worker);
    *ARRAY_ADD(folder->open) = segment;
    worker_unlock(&folder->worker);
    return segment;
}

void folder_set_owner(struct folder *folder, struct segment *segment, int64_t uid)
{
    if (uid == segment->owner_uid || !owner_access_is_needed(uid))
        return;
    worker_lock(&folder->worker);
    segment->owner_uid = uid;
    folder->has_new_owner = true;
    worker_unlock_and_wake(&folder->worker);
}

void folder_finish_file(struct folder *folder, struct segment *segment)
{
    worker_lock(&folder->worker);
    ARRAY_KEEP(open, folder->open, *open != segment);
    *ARRAY_ADD(folder->finished) = segment;
    worker_unlock_and_wake(&folder->worker);
}

void folder_flush(struct folder *folder)
{
    bool is_failing = false;
    struct error why;
    EACH (segment, folder->open)
        is_failing |= writer_is_failing((*segment)->writer, &why);
    async_thread_flush(folder->writing);
    if (is_failing && !folder->is_failing)
        folder->say("%s; samples are kept in memory in case that passes", why.text);
    folder->is_failing = is_failing;
}

bool folder_takes_new_files(struct folder *folder)
{
    int64_t bytes = 0;
    EACH (segment, folder->open)
        bytes += (int64_t)writer_size((*segment)->writer);
    worker_lock(&folder->worker);
    bool was_restored = folder->was_restored;
    folder->was_restored = false;
    worker_unlock(&folder->worker);
    return was_restored || bytes >= folder->limits.bytes / FOLDER_PARTS;
}

bool folder_close(struct folder *folder)
{
    int64_t deadline_ns = clock_now_ns() + CLOSE_WAIT_NS;
    worker_set_flag(&folder->worker, &folder->closing);
    bool closed = worker_await_flag(&folder->worker, &folder->closed, deadline_ns);
    bool is_whole = closed && !folder->lost_some;
    if (!closed)
        folder->say("cannot finish the files in %s: it does not answer", folder->path);
    shipper_stop(folder->shipper, clock_now_ns() + SHIPPING_WAIT_NS);
    worker_release(&folder->worker);
    return is_whole;
}
