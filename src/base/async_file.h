/* Appends to a file from another thread, so that a slow or full disk stalls nobody.
 * Bytes that cannot be written are kept, up to ASYNC_FILE_LIMIT_BYTES, and tried again. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

#define ASYNC_FILE_LIMIT_BYTES ((size_t)8 * 1024 * 1024)

struct async_file;
struct async_thread;

/* What a file still lacked when it was closed. Whoever gets it frees the bytes. */
struct file_rest {
    struct buffer bytes;
    int64_t offset;
    bool exists;
    bool is_stalled; /* its thread still has the bytes, and may yet write them */
};

/* For many files in one folder, where waking a thread for each would cost more than the writes. If
 * it cannot be started, its files fail and say so. */
struct async_thread *async_thread_start(void);
/* As async_file_flush for all of its files. */
void async_thread_flush(struct async_thread *thread);
/* After async_file_close for all of its files. */
void async_thread_release(struct async_thread *thread);

/* A thread of its own creates the file when it first has something to write. */
struct async_file *async_file_open(const char *path);
/* The same on a thread that it shares. */
struct async_file *async_file_open_on(struct async_thread *thread, const char *path);
/* How the thread opens the file. */
struct async_file_opener {
    /* Gives a descriptor, or -1 with errno set. It may free `*path` and give another. */
    int (*open)(char **path, void *context, struct error *why);
    /* Slow work after that, which nobody waits for. It may be NULL. */
    void (*settle)(int fd, const char *path, void *context);
    void *context; /* the file takes it over; it may be NULL */
};
/* The thread opens the file at once. NULL, with errno set, if that fails before the deadline. After
 * it, bytes wait for the file as they do for room. */
struct async_file *async_file_open_with(const char *path, struct async_file_opener opener,
                                        int64_t deadline_ns, struct error *why);
/* The path that the opener took, which the file owns. NULL unless it is open by the deadline. */
const char *async_file_await_path(struct async_file *file, int64_t deadline_ns);
/* Queues all of the bytes or, when too much is waiting, none. */
bool async_file_append(struct async_file *file, struct text bytes);
/* Queues them however much is waiting. Only the closing may follow. */
void async_file_append_last(struct async_file *file, struct text bytes);
/* Starts writing what is queued. */
void async_file_flush(struct async_file *file);
/* Waits while half of the limit is unwritten, unless writing fails. */
void async_file_wait_for_room(struct async_file *file);
/* Whether the latest write failed. */
bool async_file_is_failing(struct async_file *file, struct error *why);
/* Waits until the deadline at most, and frees the file. False if anything was lost. Bytes that
 * could not be written are not lost if `rest` takes them; it may be NULL. */
bool async_file_close(struct async_file *file, int64_t deadline_ns, struct file_rest *rest,
                      struct error *why);
/* Writes all of it in its place, so it can be called again after a failure. Sets errno. */
bool file_rest_write(struct file_rest *rest, const char *path);
