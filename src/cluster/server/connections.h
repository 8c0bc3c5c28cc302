/* Keeps those who have no token from using up the connections, or holding one for long. */
#pragma once

#include "base/alloc.h"
#include "base/worker.h"

#define CONNECTIONS_MOST 256

struct connection;

/* Zero is valid, after worker_init on `lock`. */
struct connections {
    struct worker lock;
    ARRAY(struct connection *) open; /* the oldest first */
};

/* Makes room, if there is little left, by hanging up on the oldest that is not trusted. */
struct connection *connections_add(struct connections *all, int socket_fd);
/* For one that has shown a secret. */
void connections_trust(struct connections *all, struct connection *one);
void connections_remove(struct connections *all, struct connection *one);
/* Hangs up on those that are this old and not trusted, however steadily they trickle. */
void connections_expire(struct connections *all, int64_t age_ns);
