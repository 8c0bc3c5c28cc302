#include "cluster/server/connections.h"

#include <fcntl.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "base/file.h"

/* The rest are for those that are being closed. */
#define MOST_UNTRUSTED (CONNECTIONS_MOST / 2)

struct connection {
    int fd; /* our own copy, so that it cannot be another's by now; -1 once trusted or hung up on */
    int64_t opened_ns;
};

static void hang_up(struct connection *one)
{
    shutdown(one->fd, SHUT_RDWR);
    file_close(&one->fd);
}

struct connection *connections_add(struct connections *all, int socket_fd)
{
    struct connection *added = alloc_zeroed(1, sizeof *added);
    *added = (struct connection){fcntl(socket_fd, F_DUPFD_CLOEXEC, 0), clock_now_ns()};
    worker_lock(&all->lock);
    struct connection *oldest = NULL;
    size_t untrusted = 0;
    EACH (one, all->open)
        if ((*one)->fd >= 0 && !untrusted++)
            oldest = *one;
    if (untrusted >= MOST_UNTRUSTED)
        hang_up(oldest);
    *ARRAY_ADD(all->open) = added;
    worker_unlock(&all->lock);
    return added;
}

void connections_trust(struct connections *all, struct connection *one)
{
    worker_lock(&all->lock);
    file_close(&one->fd);
    worker_unlock(&all->lock);
}

void connections_remove(struct connections *all, struct connection *one)
{
    worker_lock(&all->lock);
    size_t kept = 0;
    EACH (other, all->open)
        if (*other != one)
            all->open.items[kept++] = *other;
    all->open.count = kept;
    worker_unlock(&all->lock);
    file_close(&one->fd);
    free(one);
}

void connections_expire(struct connections *all, int64_t age_ns)
{
    worker_lock(&all->lock);
    EACH (one, all->open)
        if ((*one)->fd >= 0 && clock_now_ns() - (*one)->opened_ns > age_ns)
            hang_up(*one);
    worker_unlock(&all->lock);
}
