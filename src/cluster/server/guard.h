/* Who may ask: the token, the host's name, and the page that a request comes from.
 *
 * A browser sends a host's cookies to all its ports, so on a shared node another user's server can
 * be sent ours. The cookie therefore opens only the page. The API also wants the key, which the
 * page gets at sign-in and keeps in the storage of its own origin. Neither reveals the token. */
#pragma once

#include "cluster/address.h"
#include "cluster/server/exchange.h"

#define GUARD_SECRET_SIZE 49

struct guard {
    char *token;
    char cookie[GUARD_SECRET_SIZE], key[GUARD_SECRET_SIZE];
    bool is_on_loopback;
    string_list names;
};

enum access {
    ACCESS_NONE,
    ACCESS_PAGE,
    ACCESS_ALL,
};

/* `token` is NULL for a random one. `names` are further ones that the Host header may have. */
bool guard_init(struct guard *guard, const char *token, const struct address *address,
                const string_list *names, struct error *why);
void guard_free(struct guard *guard);

/* Both fill in the reply when they refuse. */
bool guard_check_host(const struct guard *, const struct request *, struct reply *);
bool guard_check_origin(const struct request *, struct reply *);

/* These two need a request whose host has been checked. */
enum access guard_access(const struct guard *, const struct request *);
/* Sets the cookie, if the request's `token` argument is right. */
bool guard_sign_in(const struct guard *, const struct request *, struct reply *);

/* Random hex digits. */
bool guard_make_secret(char out[GUARD_SECRET_SIZE], struct error *why);
