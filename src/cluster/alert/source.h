/* What `alert` reads of a folder or of ClickHouse, beyond the measures of a store. */
#pragma once

#include <sys/types.h>

#include "cluster/clickhouse/client.h"
#include "job/file.h"
#include "query/store.h"

struct listed_recording {
    const char *job;  /* the whole job's id */
    uint64_t key;     /* stays the same while the recording only grows */
    uint64_t version; /* changes when it grows */
    int64_t last_s;
    const void *place; /* how its source finds it */
};

struct listed_agent {
    const char *host;
    int64_t last_s;
};

/* Its strings and places belong to the pool, or to the source until that lists again. */
struct source_listing {
    ARRAY(struct listed_recording) recordings; /* all of each job that may be running, by job */
    ARRAY(struct listed_agent) agents;
    bool is_empty;            /* the store has no recording at all */
    string_list unread_hosts; /* some of their latest files cannot be read */
    struct error unread;      /* why, for one of them */
    struct pool pool;
};

/* What a recording has from an offset on. */
struct wanted_bytes {
    const struct listed_recording *recording;
    off_t from;
    bool is_fetched;       /* so `open` need not ask the store */
    struct buffer fetched; /* for the caller to free */
};

typedef ARRAY(struct wanted_bytes *) wanted_list;

/* Any thread may call `open` and `load`. */
struct alert_source {
    char *name;          /* the same for each process that is given this store */
    struct store *store; /* there once `list` has worked */
    bool is_remote;      /* so after one failure, more requests would only fail as slowly */
    bool (*list)(struct alert_source *, int64_t now_s, struct source_listing *out,
                 struct error *why);
    /* Fetches those that are short, many in one request. The method may be NULL. */
    bool (*fetch)(struct alert_source *, wanted_list wanted, struct error *why);
    /* Gives a descriptor from which at least those bytes can be read. That is -1, with no failure,
     * if the store does not have them. */
    bool (*open)(struct alert_source *, const struct wanted_bytes *, int *fd, struct error *why);
    /* Gives a new file that the store has made of the recording, or NULL. Its signals may be wide
     * and out of date. The method itself may be NULL. */
    bool (*load)(struct alert_source *, const struct listed_recording *, struct job_file **out,
                 struct error *why);
    void (*close)(struct alert_source *);
};

/* Neither looks at the store yet. The client must outlive the source. */
struct alert_source *alert_source_of_folder(const char *path);
struct alert_source *alert_source_of_clickhouse(struct clickhouse *client);

static inline void source_listing_free(struct source_listing *listing)
{
    free(listing->recordings.items);
    free(listing->agents.items);
    string_list_free(&listing->unread_hosts);
    pool_free(&listing->pool);
}
