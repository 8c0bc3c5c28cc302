#include "cluster/scrape/fetch.h"

#include <curl/curl.h>
#include <string.h>

#include "base/clock.h"
#include "cluster/http.h"
#include "cluster/scrape/page.h"

#define HTTP_OK 200

struct fetch {
    CURL *curl;
    struct curl_slist *headers;
    enum target_place place;
    int64_t timeout_ns;
    const atomic_bool *is_cancelled;
    char message[CURL_ERROR_SIZE];
    /* Of the scrape in hand. */
    struct scrape_result *result;
    struct page *page;
    size_t header_bytes;
};

bool fetch_is_local(const char *ours, const char *theirs)
{
    return strcmp(ours, theirs) == 0 || strncmp(theirs, "127.", 4) == 0 ||
           strncmp(theirs, "::ffff:127.", 11) == 0 || strcmp(theirs, "::1") == 0;
}

static bool is_remote(const struct fetch *fetch)
{
    const char *ours = NULL, *theirs = NULL;
    if (fetch->place != TARGET_BY_ADDRESS)
        return fetch->place == TARGET_REMOTE;
    curl_easy_getinfo(fetch->curl, CURLINFO_LOCAL_IP, &ours);
    curl_easy_getinfo(fetch->curl, CURLINFO_PRIMARY_IP, &theirs);
    return !ours || !theirs || !fetch_is_local(ours, theirs);
}

/* A target is not followed elsewhere: the agent asks only where it was told to. */
static bool check_status(struct fetch *fetch)
{
    long status = 0;
    curl_easy_getinfo(fetch->curl, CURLINFO_RESPONSE_CODE, &status);
    const char *advice = status / 100 == 3                ? "; give the URL that it redirects to"
                         : status == 401 || status == 403 ? "; check the user and the password"
                         : status == 404                  ? "; check the URL's path"
                                                          : "";
    return status == HTTP_OK || scrape_result_fail(fetch->result, SCRAPE_PROBLEM_STATUS,
                                                   "it answers with status %ld%s", status, advice);
}

/* The values are as old as the answer's first byte. */
static size_t take_header(char *bytes, size_t size, size_t count, void *context)
{
    (void)bytes;
    struct fetch *fetch = context;
    if (!fetch->header_bytes) {
        fetch->result->read_ns = clock_now_ns();
        fetch->result->is_remote = is_remote(fetch);
    }
    if ((fetch->header_bytes += size * count) <= SCRAPE_MAX_HEADER_BYTES)
        return size * count;
    return scrape_result_fail(fetch->result, SCRAPE_PROBLEM_SIZE,
                              "its headers are over %d KiB long",
                              (int)(SCRAPE_MAX_HEADER_BYTES / KIB));
}

/* libcurl unpacks in small pieces, so a body that unpacks to gigabytes is stopped at the limit. */
static size_t take_body(char *bytes, size_t size, size_t count, void *context)
{
    struct fetch *fetch = context;
    return check_status(fetch) && page_add(fetch->page, (struct text){bytes, size * count})
               ? size * count
               : 0;
}

static int check_cancelled(void *context, curl_off_t expected, curl_off_t received,
                           curl_off_t to_send, curl_off_t sent)
{
    (void)expected, (void)received, (void)to_send, (void)sent;
    return *((const struct fetch *)context)->is_cancelled;
}

struct fetch *fetch_open(const struct scrape_target *target, int64_t timeout_ns, const char *netrc,
                         const atomic_bool *is_cancelled)
{
    struct fetch *fetch = alloc_zeroed(1, sizeof *fetch);
    CURL *curl = fetch->curl = http_new_handle(0, NULL);
    fetch->place = target->place;
    fetch->timeout_ns = timeout_ns;
    fetch->is_cancelled = is_cancelled;
    fetch->headers = curl_slist_append(
        NULL, "Accept: text/plain;version=0.0.4,application/openmetrics-text;q=0.5,*/*;q=0.1");
    curl_easy_setopt(curl, CURLOPT_URL, target->url);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, fetch->headers);
    curl_easy_setopt(curl, CURLOPT_ACCEPT_ENCODING, "gzip");
    curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, (long)max64(timeout_ns / NS_PER_MS, 1));
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, fetch->message);
    curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, take_header);
    curl_easy_setopt(curl, CURLOPT_HEADERDATA, fetch);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, take_body);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, fetch);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, check_cancelled);
    curl_easy_setopt(curl, CURLOPT_XFERINFODATA, fetch);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
    if (netrc) {
        curl_easy_setopt(curl, CURLOPT_NETRC, (long)CURL_NETRC_OPTIONAL);
        curl_easy_setopt(curl, CURLOPT_NETRC_FILE, netrc);
    }
    return fetch;
}

/* libcurl's own words for a malformed URL can quote it. */
static void explain(struct fetch *fetch, CURLcode code)
{
    long cause = 0;
    curl_easy_getinfo(fetch->curl, CURLINFO_OS_ERRNO, &cause);
    if (code == CURLE_OPERATION_TIMEDOUT)
        scrape_result_fail(fetch->result, SCRAPE_PROBLEM_TIME,
                           "it takes over %g s; --scrape-timeout allows more",
                           (double)fetch->timeout_ns / 1e9);
    else if (code == CURLE_COULDNT_CONNECT && cause)
        scrape_result_fail(fetch->result, SCRAPE_PROBLEM_TRANSFER, "cannot connect: %s",
                           strerror((int)cause));
    else
        scrape_result_fail(fetch->result, SCRAPE_PROBLEM_TRANSFER, "%s",
                           *fetch->message && code != CURLE_URL_MALFORMAT
                               ? fetch->message
                               : curl_easy_strerror(code));
}

void fetch_scrape(struct fetch *fetch, struct scrape_result *result)
{
    int64_t began_ns = clock_now_ns();
    fetch->result = result;
    fetch->page = page_open(result);
    fetch->header_bytes = 0;
    *fetch->message = '\0';
    CURLcode code = curl_easy_perform(fetch->curl);
    if (code == CURLE_OK)
        check_status(fetch);
    else
        explain(fetch, code);
    page_close(fetch->page);
    result->duration_ns = clock_now_ns() - began_ns;
}

void fetch_close(struct fetch *fetch)
{
    curl_easy_cleanup(fetch->curl);
    curl_slist_free_all(fetch->headers);
    free(fetch);
}
