/* How far each of a folder's recordings has been sent, kept in a file there.
 * Losing it costs only time, since rows that are sent again replace themselves. */
#pragma once

#include <pthread.h>
#include <uthash.h>

#include "cluster/clickhouse/feed.h"

#define CURSOR_FILE "clickhouse.cursor"

struct progress {
    struct feed_position position;
    bool is_whole;
};

struct shipment {
    char *name;
    struct progress sent; /* as the server has confirmed; changed under the lock */

    /* The rest is the courier's, and is not saved. */
    struct feed *feed;
    bool is_in_batch;
    struct progress batched; /* what `sent` becomes with the batch */
    bool travels_alone;      /* a batch was refused, perhaps for its sake */
    int failures;
    int64_t retry_ns;
    bool told_of_failure, told_of_left_out;
    UT_hash_handle hh;
};

/* One thread uses it; others may only call the last three functions. */
struct cursor {
    char *folder, *target;
    struct shipment *shipments; /* oldest first */
    pthread_mutex_t lock;
    string_list held;
};

/* What was sent to another `target` counts as not sent. */
void cursor_load(struct cursor *cursor, const char *folder, const char *target);
/* Takes in new files, and forgets those that have gone. */
void cursor_refresh(struct cursor *cursor);
void cursor_confirm(struct cursor *cursor, struct shipment *shipment, struct progress sent);
bool cursor_save(const struct cursor *cursor, struct error *why);
bool cursor_is_held(struct cursor *cursor, const char *name);
void cursor_free(struct cursor *cursor);

void cursor_hold(struct cursor *cursor, const char *name);
void cursor_release(struct cursor *cursor, const char *name);
bool cursor_has_sent(struct cursor *cursor, const char *name);

#define EACH_SHIPMENT(shipment, cursor)                                                            \
    for (struct shipment *shipment = (cursor)->shipments; (shipment);                              \
         (shipment) = (shipment)->hh.next)
