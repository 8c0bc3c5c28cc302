/* Unix sockets that are named outside the file system. */
#pragma once

#include <sys/socket.h>
#include <sys/un.h>

/* Returns the size to bind or connect with. A name that is too long is truncated. */
socklen_t abstract_socket_address(const char *name, struct sockaddr_un *out);
