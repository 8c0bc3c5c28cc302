/* How far each of a folder's recordings has been sent, kept in a file there.
 * Losing it costs only time, since rows that are sent again replace themselves. */
#pragma once

#include <pthread.h>
#include <uthash.h>

#include "cluster/clickhouse/row_source.h"

#define CURSOR_FILE "clickhouse.cursor"

struct progress {
    struct row_position position;
    bool is_whole;
};

struct upload {
    char *name;
    struct progress sent; /* as the server has confirmed; changed under the lock */

    /* The rest is the sender's, and is not saved. */
    struct row_source *source;
    bool is_in_batch;
    struct progress batched; /* what `sent` becomes with the batch */
    bool is_sent_alone;      /* it was in a refused batch, and may be the cause */
    int failures;
    int64_t retry_ns;
    bool has_logged_failure, has_logged_left_out;
    UT_hash_handle hh;
};

/* One thread uses it; others may only call the last three functions. */
struct cursor {
    char *folder, *target;
    struct upload *uploads; /* oldest first */
    pthread_mutex_t lock;
    string_list held;
};

/* What was sent to another `target` counts as not sent. */
void cursor_load(struct cursor *cursor, const char *folder, const char *target);
/* Takes in new files, and forgets those that have gone. */
void cursor_refresh(struct cursor *cursor);
void cursor_confirm(struct cursor *cursor, struct upload *upload, struct progress sent);
bool cursor_save(const struct cursor *cursor, struct error *why);
bool cursor_is_held(struct cursor *cursor, const char *name);
void cursor_free(struct cursor *cursor);

void cursor_hold(struct cursor *cursor, const char *name);
void cursor_release(struct cursor *cursor, const char *name);
bool cursor_has_sent(struct cursor *cursor, const char *name);

#define EACH_UPLOAD(upload, cursor)                                                                \
    for (struct upload *upload = (cursor)->uploads; (upload); (upload) = (upload)->hh.next)
