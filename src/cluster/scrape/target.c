#include "cluster/scrape/target.h"

#include <string.h>
#include <strings.h>

#include "cluster/http.h"
#include "cluster/scrape/bounds.h"

#define MAX_SHOWN_PATH_BYTES 100

struct parts {
    bool is_secure;
    const char *authority, *path, *fragment;
    struct http_place place;
};

static bool split(const char *text, struct parts *parts, struct error *why)
{
    for (const char *at = text; *at; at++)
        if ((unsigned char)*at <= ' ')
            return error_set(why, "it holds a blank; write %%20 for a space");
    const char *slash = text + strcspn(text, "/");
    bool has_scheme = slash > text && strncmp(slash - 1, "://", 3) == 0;
    parts->is_secure = strncasecmp(text, "https://", 8) == 0;
    if (has_scheme && !parts->is_secure && strncasecmp(text, "http://", 7) != 0)
        return error_set(why, "only http:// and https:// can be scraped");
    parts->authority = has_scheme ? slash + 2 : text;
    parts->path = parts->authority + strcspn(parts->authority, "/?#");
    parts->fragment = parts->path + strcspn(parts->path, "#");
    /* The start of such a password would pass for the host and port, and become a label. */
    if (strchr(parts->path, '@'))
        return error_set(why, "an @ follows a /, ? or #; in a password, write those as %%2F, %%3F "
                              "and %%23, and in a path write the @ as %%40");
    if (!text_is_among(text_of(parts->fragment), LABELS("", "#local", "#remote")))
        return error_set(why, "only #local or #remote may follow it");
    const char *at_sign = memrchr(parts->authority, '@', (size_t)(parts->path - parts->authority));
    return http_split_place(at_sign ? at_sign + 1 : parts->authority, parts->is_secure,
                            &parts->place, why);
}

static bool is_taken(const scrape_target_list *targets, const char *instance)
{
    EACH (target, *targets)
        if (strcmp(target->instance, instance) == 0)
            return true;
    return false;
}

/* A query can hold a token, so targets that differ only there are numbered. */
static char *name_instance(const scrape_target_list *targets, const struct parts *parts)
{
    int path_length = (int)min64((int64_t)strcspn(parts->path, "?#"), MAX_SHOWN_PATH_BYTES);
    for (int attempt = 0;; attempt++) {
        char *instance = text_make_printable(
            alloc_format("%.*s:%ld%.*s%s%.0d", (int)parts->place.host.length,
                         parts->place.host.start, parts->place.port, attempt ? path_length : 0,
                         parts->path, attempt > 1 ? "#" : "", attempt > 1 ? attempt : 0));
        if (!is_taken(targets, instance))
            return instance;
        free(instance);
    }
}

bool scrape_targets_add(scrape_target_list *targets, const char *text, struct error *why)
{
    struct parts parts = {.authority = text, .path = text, .fragment = text};
    struct error cause;
    size_t number = targets->count + 1;
    if (number > SCRAPE_MAX_TARGETS)
        return error_set(why, "at most %d targets can be scraped", SCRAPE_MAX_TARGETS);
    if (!split(text, &parts, &cause))
        return error_set(why, "cannot use URL %zu of --scrape: %.200s", number, cause.text);
    char *url = alloc_format("%s://%.*s%s%.*s", parts.is_secure ? "https" : "http",
                             (int)(parts.path - parts.authority), parts.authority,
                             *parts.path == '/' ? "" : "/metrics",
                             (int)(parts.fragment - parts.path), parts.path);
    EACH (earlier, *targets) {
        if (strcmp(earlier->url, url) == 0) {
            free(url);
            return error_set(why, "URL %zu of --scrape repeats the one for %s", number,
                             earlier->instance);
        }
    }
    struct scrape_target target = {.url = url,
                                   .instance = name_instance(targets, &parts),
                                   .place = !*parts.fragment ? TARGET_BY_ADDRESS
                                            : strcmp(parts.fragment, "#local") == 0
                                                ? TARGET_LOCAL
                                                : TARGET_REMOTE};
    *ARRAY_ADD(*targets) = target;
    return true;
}

void scrape_targets_free(scrape_target_list *targets)
{
    EACH (target, *targets) {
        free(target->url);
        free(target->instance);
    }
    free(targets->items);
    *targets = (scrape_target_list){0};
}
