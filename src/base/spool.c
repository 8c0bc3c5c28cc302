#include "base/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/buffer.h"
#include "base/clock.h"
#include "base/worker.h"

struct spool {
    struct worker worker;
    char *path;
    spool_opener *opener; /* may be NULL */
    /* Under the lock. */
    struct buffer queued;
    size_t waiting_bytes;
    int failure;
    bool opened, flush_wanted, closing, closed, dropped, removed;
    struct error refusal; /* the opener's */
    /* The thread's own. */
    int fd;
    struct buffer writing;
};

/* Returns an errno, and keeps what was not written. */
static int write_out(struct spool *spool)
{
    struct buffer *bytes = &spool->writing;
    if (bytes->length && spool->fd < 0)
        spool->fd = open(spool->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    while (bytes->length) {
        ssize_t count = spool->fd < 0 ? -1 : write(spool->fd, bytes->bytes, bytes->length);
        if (count < 0)
            return errno;
        memmove(bytes->bytes, bytes->bytes + count, bytes->length - (size_t)count);
        buffer_resize(bytes, bytes->length - (size_t)count);
    }
    return 0;
}

static bool has_name(int fd)
{
    struct stat status;
    return fstat(fd, &status) != 0 || status.st_nlink > 0;
}

static void call_opener(struct spool *spool)
{
    struct error why = {0};
    spool->fd = spool->opener(spool->path, &why);
    int failure = spool->fd < 0 ? errno : 0;
    worker_lock(&spool->worker);
    spool->refusal = why;
    spool->failure = failure;
    spool->opened = !failure;
    spool->closed = failure;
    worker_unlock_and_wake(&spool->worker);
}

static void write_until_closed(void *state)
{
    struct spool *spool = state;
    if (spool->opener)
        call_opener(spool);
    bool had_name = spool->opener && has_name(spool->fd);
    worker_lock(&spool->worker);
    while (!spool->closed) {
        while (!spool->flush_wanted && !spool->closing)
            worker_wait(&spool->worker, WORKER_FOREVER);
        bool last = spool->closing;
        spool->flush_wanted = false;
        buffer_append(&spool->writing, spool->queued.bytes, spool->queued.length);
        buffer_resize(&spool->queued, 0);
        worker_unlock(&spool->worker);

        int failure = write_out(spool);
        bool removed = last && had_name && !has_name(spool->fd);
        /* NFS reports a full disk only on close. */
        if (last && spool->fd >= 0 && close(spool->fd) != 0 && !failure)
            failure = errno;

        worker_lock(&spool->worker);
        spool->waiting_bytes = spool->writing.length + spool->queued.length;
        spool->failure = failure;
        spool->removed = removed;
        spool->closed = last;
    }
    worker_unlock_and_wake(&spool->worker);
}

static void destroy(void *state)
{
    struct spool *spool = state;
    buffer_free(&spool->queued);
    buffer_free(&spool->writing);
    free(spool->path);
    free(spool);
}

static struct spool *start(const char *path, spool_opener *opener)
{
    struct spool *spool = alloc_zeroed(1, sizeof *spool);
    spool->path = alloc_string(path);
    spool->fd = -1;
    spool->opener = opener;
    if (!worker_start(&spool->worker, write_until_closed, destroy, spool)) {
        spool->failure = errno;
        spool->closed = true;
        error_system(&spool->refusal, "cannot start a thread to write %s", path);
    }
    return spool;
}

struct spool *spool_open(const char *path)
{
    return start(path, NULL);
}

struct spool *spool_open_with(const char *path, spool_opener *opener, int64_t deadline_ns,
                              struct error *why)
{
    struct spool *spool = start(path, opener);
    worker_lock(&spool->worker);
    while (!spool->opened && !spool->closed && worker_wait(&spool->worker, deadline_ns))
        continue;
    int failure = spool->failure;
    worker_unlock(&spool->worker);
    if (!failure)
        return spool;
    spool_is_failing(spool, why);
    worker_release(&spool->worker);
    errno = failure;
    return NULL;
}

bool spool_append(struct spool *spool, struct text bytes)
{
    worker_lock(&spool->worker);
    bool fits = spool->waiting_bytes + bytes.length <= SPOOL_LIMIT_BYTES;
    if (fits) {
        buffer_append(&spool->queued, bytes.start, bytes.length);
        spool->waiting_bytes += bytes.length;
    } else {
        spool->dropped = true;
    }
    worker_unlock(&spool->worker);
    return fits;
}

void spool_flush(struct spool *spool)
{
    worker_lock(&spool->worker);
    spool->flush_wanted = true;
    worker_unlock_and_wake(&spool->worker);
}

void spool_keep_up(struct spool *spool)
{
    for (;; clock_sleep_ns(NS_PER_MS)) {
        worker_lock(&spool->worker);
        bool is_behind = spool->waiting_bytes > SPOOL_LIMIT_BYTES / 2 && !spool->failure;
        worker_unlock(&spool->worker);
        if (!is_behind)
            return;
        spool_flush(spool);
    }
}

bool spool_is_failing(struct spool *spool, struct error *why)
{
    worker_lock(&spool->worker);
    int failure = spool->failure;
    if (*spool->refusal.text)
        *why = spool->refusal;
    else if (failure)
        error_set(why, "cannot write %s: %s", spool->path, strerror(failure));
    worker_unlock(&spool->worker);
    return failure != 0;
}

bool spool_close(struct spool *spool, int64_t deadline_ns, struct error *why)
{
    worker_lock(&spool->worker);
    spool->closing = true;
    worker_unlock_and_wake(&spool->worker);

    worker_lock(&spool->worker);
    bool closed = worker_await(&spool->worker, &spool->closed, deadline_ns);
    bool dropped = spool->dropped, removed = spool->removed;
    bool is_opening = spool->opener && !spool->opened;
    worker_unlock(&spool->worker);

    bool whole = !spool_is_failing(spool, why);
    if (whole && is_opening)
        whole = error_set(why,
                          "cannot open %s: its file system does not answer, so what is there may "
                          "be from an earlier run",
                          spool->path);
    if (whole && !closed)
        whole = error_set(why, "cannot finish %s: its file system does not answer", spool->path);
    if (whole && removed)
        whole = error_set(why, "%s was removed while it was written", spool->path);
    if (whole && dropped)
        whole = error_set(why, "%s has a gap: it could not be written for a while", spool->path);
    worker_release(&spool->worker);
    return whole;
}
