/* --listen: serves /metrics from the agent's own loop, without ever waiting for a client. */
#pragma once

#include "base/buffer.h"
#include "cluster/address.h"

#define EXPOSITION_MAX_CONNECTIONS 32
#define EXPOSITION_IDLE_SECONDS 10

typedef void exposition_writer(void *context, struct buffer *out);

struct exposition;

/* NULL on failure. Port 0 in `address` is replaced by the one that the kernel chose. */
struct exposition *exposition_start(struct address *address, exposition_writer *write,
                                    void *context, struct error *why);
/* When it can be read, call exposition_serve. */
int exposition_fd(const struct exposition *exposition);
/* Does what can be done at once. It calls the writer if a client asks, and no text is kept. */
void exposition_serve(struct exposition *exposition);
/* Drops the text that is kept. Call it after each sample. */
void exposition_expire(struct exposition *exposition);
void exposition_stop(struct exposition *exposition);
