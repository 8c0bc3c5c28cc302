/* The value of --listen, and the socket for it. */
#pragma once

#include <sys/socket.h>

#include "base/error.h"

struct address {
    struct sockaddr_storage socket;
    socklen_t size;
};

/* Takes ADDR:PORT or [ADDR]:PORT. PORT and :PORT mean loopback. */
bool address_parse(struct address *out, const char *text, struct error *why);
/* A listening socket, or -1. Port 0 is replaced by the one that the kernel chose. */
int address_listen(struct address *address, struct error *why);
/* As in an URL. The caller frees it. */
char *address_text(const struct address *address);
