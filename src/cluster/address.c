#include "cluster/address.h"

#include <netdb.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/file.h"

#define BACKLOG 64

static bool split(const char *text, char **host, const char **port, struct error *why)
{
    const char *colon = strrchr(text, ':');
    *port = colon ? colon + 1 : text;
    size_t digits = strspn(*port, "0123456789"), length = colon ? (size_t)(colon - text) : 0;
    if (!digits || digits > 5 || (*port)[digits] || strtol(*port, NULL, 10) > UINT16_MAX)
        return error_set(why, "\"%s\" has no port from 0 to 65535; give PORT or ADDR:PORT", text);
    size_t bracket = length > 2 && text[0] == '[' && text[length - 1] == ']';
    *host = length ? alloc_format("%.*s", (int)(length - 2 * bracket), text + bracket)
                   : alloc_string("127.0.0.1");
    return true;
}

bool address_parse(struct address *out, const char *text, struct error *why)
{
    char *host = NULL;
    const char *port;
    if (!split(text, &host, &port, why))
        return false;
    struct addrinfo *found, wanted = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    int status = getaddrinfo(host, port, &wanted, &found);
    if (status == 0) {
        *out = (struct address){.size = found->ai_addrlen};
        memcpy(&out->socket, found->ai_addr, found->ai_addrlen);
        freeaddrinfo(found);
    } else {
        error_set(why, "cannot use the address %s: %s", host, gai_strerror(status));
    }
    free(host);
    return status == 0;
}

char *address_text(const struct address *address)
{
    char host[NI_MAXHOST] = "", port[NI_MAXSERV] = "";
    getnameinfo((const struct sockaddr *)&address->socket, address->size, host, sizeof host, port,
                sizeof port, NI_NUMERICHOST | NI_NUMERICSERV);
    return alloc_format(address->socket.ss_family == AF_INET6 ? "[%s]:%s" : "%s:%s", host, port);
}

int address_listen(struct address *address, struct error *why)
{
    struct sockaddr *name = (struct sockaddr *)&address->socket;
    int fd = socket(name->sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0), yes = 1;
    char *text = address_text(address);
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes) != 0 ||
        bind(fd, name, address->size) != 0 || listen(fd, BACKLOG) != 0 ||
        getsockname(fd, name, &address->size) != 0) {
        error_system(why, "cannot listen on %s", text);
        file_close(&fd);
    }
    free(text);
    return fd;
}
