#include "base/async_file.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/array.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/number.h"
#include "base/worker.h"

#define MOST_KEPT_BYTES 1024
/* After so long in one write, a thread no longer holds up the other files. */
#define STUCK_NS (500 * NS_PER_MS)

struct async_thread {
    struct worker worker;
    int failure; /* an errno, if it could not be started */
    /* Under the lock. */
    ARRAY(struct async_file *) files; /* those that are not closed */
    size_t next, unvisited;           /* in its round of them */
    size_t extra_threads, busy_threads;
    int64_t relief_due_ns; /* if all threads are still busy then */
    bool has_closing, is_released;
};

struct async_file {
    struct async_thread *thread;
    bool owns_thread;
    struct async_file_opener opener; /* may be empty */
    /* Under the thread's lock. */
    char *path;
    struct buffer queued;
    size_t waiting_bytes;
    int failure;
    bool opened, flush_wanted, is_being_written, closing, closed, dropped, removed;
    bool is_abandoned;       /* then the thread frees it */
    struct error open_error; /* the opener's */
    /* These belong to the thread that writes it. */
    int fd;
    bool had_name;
    struct buffer writing;
    int64_t written_bytes;
};

static void lock(const struct async_file *file)
{
    worker_lock(&file->thread->worker);
}

static void unlock(const struct async_file *file)
{
    worker_unlock(&file->thread->worker);
}

/* A file starts with far more bytes than follow at any one flush, and an agent has many files. */
static void empty(struct buffer *bytes)
{
    if (bytes->capacity > MOST_KEPT_BYTES)
        buffer_free(bytes);
    bytes->length = 0;
}

/* Returns an errno, and keeps what was not written. */
static int write_out(struct async_file *file)
{
    struct buffer *bytes = &file->writing;
    if (bytes->length && file->fd < 0)
        file->fd = open(file->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    while (bytes->length) {
        ssize_t count = file->fd < 0 ? -1 : write(file->fd, bytes->bytes, bytes->length);
        if (count < 0)
            return errno;
        buffer_drop_front(bytes, (size_t)count);
        file->written_bytes += count;
    }
    empty(bytes);
    return 0;
}

static bool has_name(int fd)
{
    struct stat status;
    return fstat(fd, &status) != 0 || status.st_nlink > 0;
}

static void free_file(struct async_file *file)
{
    buffer_free(&file->queued);
    buffer_free(&file->writing);
    free(file->path);
    free(file->opener.context);
    free(file);
}

/* With the lock held. */
static void note_closed(struct async_file *file)
{
    struct async_thread *thread = file->thread;
    ARRAY_KEEP(other, thread->files, *other != file);
    thread->unvisited = thread->files.count;
    file->closed = true;
    if (file->is_abandoned)
        free_file(file);
    worker_unlock_and_wake(&thread->worker);
    worker_lock(&thread->worker);
}

/* The lock is held before and after. */
static void call_opener(struct async_file *file)
{
    struct error why = {0};
    char *path = alloc_string(file->path);
    unlock(file);
    file->fd = file->opener.open(&path, file->opener.context, &why);
    int failure = file->fd < 0 ? errno : 0;
    lock(file);
    free(file->path);
    file->path = path;
    file->open_error = why;
    file->failure = failure;
    file->opened = !failure;
    if (failure) {
        note_closed(file);
        return;
    }
    worker_unlock_and_wake(&file->thread->worker);
    if (file->opener.settle)
        file->opener.settle(file->fd, path, file->opener.context);
    file->had_name = has_name(file->fd);
    lock(file);
}

/* The lock is held before and after. */
static void write_queued(struct async_file *file)
{
    struct async_thread *thread = file->thread;
    bool last = file->closing;
    file->flush_wanted = false;
    file->is_being_written = true;
    thread->busy_threads++;
    thread->relief_due_ns = clock_now_ns() + STUCK_NS;
    buffer_append(&file->writing, file->queued.bytes, file->queued.length);
    empty(&file->queued);
    unlock(file);

    int failure = write_out(file);
    bool removed = last && file->had_name && !has_name(file->fd);
    /* NFS reports a full disk only on close. */
    if (last && file->fd >= 0 && close(file->fd) != 0 && !failure)
        failure = errno;

    lock(file);
    file->is_being_written = false;
    thread->busy_threads--;
    /* Another thread may have passed it over meanwhile. */
    thread->has_closing |= file->closing;
    thread->unvisited = file->flush_wanted ? thread->files.count : thread->unvisited;
    file->waiting_bytes = file->writing.length + file->queued.length;
    file->failure = failure;
    file->removed = removed;
    if (last)
        note_closed(file);
}

/* Somebody waits for a file that is closing, so it comes first. The others take turns. */
static struct async_file *next_due(struct async_thread *thread)
{
    // NOLINTBEGIN(clang-analyzer-unix.Malloc): a file leaves the list before it is freed
    struct async_file **closing =
        thread->has_closing
            ? ARRAY_FIND(file, thread->files, (*file)->closing && !(*file)->is_being_written)
            : NULL;
    thread->has_closing = closing;
    if (closing)
        return *closing;
    while (thread->unvisited && thread->files.count) {
        thread->unvisited--;
        struct async_file *file = thread->files.items[thread->next++ % thread->files.count];
        if (file->flush_wanted && !file->is_being_written)
            return file;
    }
    // NOLINTEND(clang-analyzer-unix.Malloc)
    return NULL;
}

static void write_until_released(void *state)
{
    struct async_thread *thread = state;
    worker_lock(&thread->worker);
    if (thread->files.count && thread->files.items[0]->opener.open)
        call_opener(thread->files.items[0]);
    while (thread->files.count || !thread->is_released) {
        struct async_file *file = next_due(thread);
        if (file) {
            write_queued(file);
        } else if (thread->extra_threads > thread->busy_threads) {
            thread->extra_threads--; /* another one is free too */
            break;
        } else {
            worker_wait(&thread->worker, WORKER_FOREVER);
        }
    }
    worker_unlock(&thread->worker);
}

static void free_thread(void *state)
{
    struct async_thread *thread = state;
    free(thread->files.items);
    free(thread);
}

static struct async_thread *start_thread(struct async_thread *thread)
{
    if (!worker_start(&thread->worker, write_until_released, free_thread, thread))
        thread->failure = errno;
    return thread;
}

struct async_thread *async_thread_start(void)
{
    return start_thread(alloc_zeroed(1, sizeof(struct async_thread)));
}

/* With the lock held. On a file system of several servers, one file can hang while others work. */
static void relieve_if_stuck(struct async_thread *thread)
{
    if (thread->busy_threads > thread->extra_threads &&
        thread->files.count > thread->busy_threads && clock_now_ns() >= thread->relief_due_ns)
        thread->extra_threads += worker_add_thread(&thread->worker);
}

/* It lets go of the lock. */
static void start_round(struct async_thread *thread)
{
    relieve_if_stuck(thread);
    thread->unvisited = thread->files.count;
    worker_unlock_and_wake(&thread->worker);
}

void async_thread_flush(struct async_thread *thread)
{
    worker_lock(&thread->worker);
    EACH (file, thread->files)
        (*file)->flush_wanted = true;
    start_round(thread);
}

void async_thread_release(struct async_thread *thread)
{
    worker_set_flag(&thread->worker, &thread->is_released);
    worker_release(&thread->worker);
}

static struct async_file *add_file(struct async_thread *thread, const char *path)
{
    struct async_file *file = alloc_zeroed(1, sizeof *file);
    *file = (struct async_file){.thread = thread, .path = alloc_string(path), .fd = -1};
    *ARRAY_ADD(thread->files) = file;
    return file;
}

static void close_if_threadless(struct async_file *file)
{
    struct async_thread *thread = file->thread;
    if (!thread->failure)
        return;
    errno = file->failure = thread->failure;
    error_system(&file->open_error, "cannot start a thread to write %s", file->path);
    file->closed = true;
    worker_lock(&thread->worker);
    thread->files.count = 0;
    worker_unlock(&thread->worker);
}

struct async_file *async_file_open_on(struct async_thread *thread, const char *path)
{
    worker_lock(&thread->worker);
    struct async_file *file = add_file(thread, path);
    worker_unlock(&thread->worker);
    close_if_threadless(file);
    return file;
}

static struct async_file *open_on_own_thread(const char *path, struct async_file_opener opener)
{
    struct async_file *file = add_file(alloc_zeroed(1, sizeof(struct async_thread)), path);
    file->opener = opener;
    file->owns_thread = file->thread->is_released = true;
    start_thread(file->thread);
    close_if_threadless(file);
    return file;
}

struct async_file *async_file_open(const char *path)
{
    return open_on_own_thread(path, (struct async_file_opener){0});
}

static void release(struct async_file *file)
{
    struct worker *worker = &file->thread->worker;
    bool owns_thread = file->owns_thread;
    worker_lock(worker);
    file->is_abandoned = true;
    if (file->closed)
        free_file(file);
    worker_unlock(worker);
    if (owns_thread)
        worker_release(worker);
}

const char *async_file_await_path(struct async_file *file, int64_t deadline_ns)
{
    lock(file);
    while (!file->opened && !file->closed && worker_wait(&file->thread->worker, deadline_ns))
        continue;
    const char *path = file->opened ? file->path : NULL;
    unlock(file);
    return path;
}

struct async_file *async_file_open_with(const char *path, struct async_file_opener opener,
                                        int64_t deadline_ns, struct error *why)
{
    struct async_file *file = open_on_own_thread(path, opener);
    async_file_await_path(file, deadline_ns);
    lock(file);
    int failure = file->failure;
    unlock(file);
    if (!failure)
        return file;
    async_file_is_failing(file, why);
    release(file);
    errno = failure;
    return NULL;
}

bool async_file_append(struct async_file *file, struct text bytes)
{
    lock(file);
    bool fits = file->waiting_bytes + bytes.length <= ASYNC_FILE_LIMIT_BYTES;
    if (fits) {
        buffer_append(&file->queued, bytes.start, bytes.length);
        file->waiting_bytes += bytes.length;
    } else {
        file->dropped = true;
    }
    unlock(file);
    return fits;
}

void async_file_append_last(struct async_file *file, struct text bytes)
{
    lock(file);
    buffer_append(&file->queued, bytes.start, bytes.length);
    unlock(file);
}

void async_file_flush(struct async_file *file)
{
    lock(file);
    file->flush_wanted = true;
    start_round(file->thread);
}

void async_file_wait_for_room(struct async_file *file)
{
    for (;; clock_sleep_ns(NS_PER_MS)) {
        lock(file);
        bool is_behind = file->waiting_bytes > ASYNC_FILE_LIMIT_BYTES / 2 && !file->failure;
        unlock(file);
        if (!is_behind)
            return;
        async_file_flush(file);
    }
}

bool async_file_is_failing(struct async_file *file, struct error *why)
{
    lock(file);
    int failure = file->failure;
    if (*file->open_error.text)
        *why = file->open_error;
    else if (failure)
        error_set(why, "cannot write %s: %s", file->path, strerror(failure));
    unlock(file);
    return failure != 0;
}

bool async_file_close(struct async_file *file, int64_t deadline_ns, struct file_rest *rest,
                      struct error *why)
{
    lock(file);
    file->closing = file->thread->has_closing = true;
    start_round(file->thread);

    lock(file);
    struct worker *worker = &file->thread->worker;
    while (!worker_await(worker, &file->closed, min64(deadline_ns, clock_now_ns() + STUCK_NS)) &&
           clock_now_ns() < deadline_ns)
        relieve_if_stuck(file->thread);
    bool closed = file->closed;
    bool dropped = file->dropped, removed = file->removed;
    bool is_opening = file->opener.open && !file->opened;
    if (rest)
        *rest = (struct file_rest){.is_stalled = !closed};
    if (rest && closed && file->writing.length) {
        *rest = (struct file_rest){file->writing, file->written_bytes, .exists = file->fd >= 0};
        file->writing = (struct buffer){0};
        file->failure = 0;
    }
    unlock(file);

    bool whole = !async_file_is_failing(file, why);
    lock(file);
    if (whole && is_opening)
        whole = error_set(why,
                          "cannot open %s: its file system does not answer, so what is there may "
                          "be from an earlier run",
                          file->path);
    if (whole && !closed)
        whole = error_set(why, "cannot finish %s: its file system does not answer", file->path);
    if (whole && removed)
        whole = error_set(why, "%s was removed while it was written", file->path);
    if (whole && dropped)
        whole = error_set(why, "%s has a gap: it could not be written for a while", file->path);
    unlock(file);
    release(file);
    return whole;
}

bool file_rest_write(struct file_rest *rest, const char *path)
{
    int flags = O_WRONLY | O_CLOEXEC | O_NOFOLLOW | (rest->exists ? 0 : O_CREAT | O_EXCL);
    int fd = open(path, flags, 0666);
    if (fd < 0)
        return false;
    rest->exists = true;
    bool is_written = lseek(fd, rest->offset, SEEK_SET) >= 0 &&
                      file_write_all(fd, rest->bytes.bytes, rest->bytes.length);
    return close(fd) == 0 && is_written;
}
