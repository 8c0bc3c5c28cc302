/* What the HTTP clients share: URLs, and libcurl set up for sending secrets. */
#pragma once

#include <curl/curl.h>

#include "base/error.h"
#include "base/text.h"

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
/* It uses no proxy, follows no redirect, and trusts the system's authorities. */
CURL *http_new_plain_handle(void);
/* The same, with time limits. */
CURL *http_new_handle(int timeout_s, const char *ca_file);
/* Whether the failure is that of a certificate. */
bool http_is_untrusted(CURLcode result);
