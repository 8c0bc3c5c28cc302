/* Appends to a file from a thread of its own, so that a slow or full disk stalls nobody.
 * Bytes that cannot be written are kept, up to SPOOL_LIMIT_BYTES, and tried again. */
#pragma once

#include "base/error.h"
#include "base/text.h"

#define SPOOL_LIMIT_BYTES ((size_t)8 * 1024 * 1024)

struct spool;

/* The thread creates the file when it first has something to write. */
struct spool *spool_open(const char *path);
/* Gives a descriptor, or -1 with errno set. */
typedef int spool_opener(const char *path, struct error *why);
/* The thread opens the file at once. NULL, with errno set, if that fails before the deadline. After
 * it, bytes wait for the file as they do for room. */
struct spool *spool_open_with(const char *path, spool_opener *opener, int64_t deadline_ns,
                              struct error *why);
/* Queues all of the bytes or, when too much is waiting, none. */
bool spool_append(struct spool *spool, struct text bytes);
/* Starts writing what is queued. */
void spool_flush(struct spool *spool);
/* Waits while half of the limit is unwritten, unless writing fails. */
void spool_keep_up(struct spool *spool);
/* Whether the latest write failed. */
bool spool_is_failing(struct spool *spool, struct error *why);
/* Waits until the deadline at most, and frees the spool. False if anything was lost. */
bool spool_close(struct spool *spool, int64_t deadline_ns, struct error *why);
