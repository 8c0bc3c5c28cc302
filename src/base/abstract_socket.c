#include "base/abstract_socket.h"

#include <string.h>

#include "base/text.h"

socklen_t abstract_socket_address(const char *name, struct sockaddr_un *out)
{
    *out = (struct sockaddr_un){.sun_family = AF_UNIX};
    text_copy(text_of(name), out->sun_path + 1, sizeof out->sun_path - 1);
    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + strlen(out->sun_path + 1));
}
