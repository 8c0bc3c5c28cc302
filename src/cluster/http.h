/* What the HTTP clients share: URLs, and libcurl set up for sending secrets. */
#pragma once

#include <curl/curl.h>

#include "base/buffer.h"
#include "base/error.h"

/* Such a URL must not be printed. */
bool http_url_has_secrets(const char *url);

/* libcurl has a parser for URLs only from 7.62 on. These point into the URL. */
struct http_place {
    struct text host; /* with its brackets, if it has any */
    long port;
    const char *path;
    bool is_secure;
};

/* From what follows the scheme and the user. The reason starts with "it" or "its". */
bool http_split_place(const char *host, bool is_secure, struct http_place *out, struct error *why);
/* The same from a whole URL that has no user. */
bool http_split_url(const char *url, struct http_place *out, struct error *why);
/* A copy without slashes at its end. */
char *http_base_url(const char *url);
/* `ca_file` may be NULL, here and below, for the system's authorities. */
bool http_check_authority(const char *ca_file, struct error *why);
/* It uses no proxy and follows no redirect. With a `timeout_s` of 0, the caller sets the limits. */
CURL *http_new_handle(int timeout_s, const char *ca_file);

/* One request, whose reply is kept whole. */
struct http_call {
    const char *url;
    const char *const *headers; /* ends with NULL */
    struct text body;           /* zero for a GET */
    struct buffer *reply;       /* what it holds is replaced */
    /* The transfer is stopped beyond these: the first with status 200, the second with another. */
    size_t limit_bytes, error_limit_bytes;

    long status; /* 0 if none came */
    bool is_too_long;
    char failure[CURL_ERROR_SIZE]; /* "" if the whole reply came */
    bool is_untrusted;             /* the failure is that of a certificate */
    CURL *handle;
};

void http_perform(CURL *handle, struct http_call *call);
