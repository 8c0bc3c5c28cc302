#include "cluster/http.h"

#include <string.h>
#include <unistd.h>

#include "base/alloc.h"
#include "jobvitals/version.h"

#define CONNECT_TIMEOUT_S 10L
#define MAX_HOST_BYTES 255

bool http_url_has_secrets(const char *url)
{
    return strpbrk(url, "@?#") != NULL;
}

bool http_split_place(const char *host, bool is_secure, struct http_place *out, struct error *why)
{
    size_t length = *host == '[' ? strcspn(host, "]/?#") : strcspn(host, ":/?#");
    length += host[length] == ']';
    *out = (struct http_place){.host = {host, length},
                               .port = is_secure ? 443 : 80,
                               .path = host + strcspn(host, "/?#"),
                               .is_secure = is_secure};
    if (!length || length > MAX_HOST_BYTES || (*host == '[' && host[length - 1] != ']'))
        return error_set(why, "it names no host");
    const char *port = host + length;
    if (port == out->path)
        return true;
    bool is_number = *port == ':' && port + 1 + strspn(port + 1, "0123456789") == out->path;
    out->port = is_number ? strtol(port + 1, NULL, 10) : 0;
    return (out->port > 0 && out->port <= UINT16_MAX) ||
           error_set(why, "its port is no number from 1 to 65535");
}

bool http_split_url(const char *url, struct http_place *out, struct error *why)
{
    struct text rest = text_of(url);
    bool is_secure = text_skip_prefix(&rest, "https://");
    if (!is_secure && !text_skip_prefix(&rest, "http://"))
        return error_set(why, "it starts with neither http:// nor https://");
    if (strpbrk(url, " \t\r\n"))
        return error_set(why, "it holds a blank");
    return http_split_place(rest.start, is_secure, out, why);
}

char *http_base_url(const char *url)
{
    char *base = alloc_string(url);
    for (size_t length = strlen(base); length && base[length - 1] == '/';)
        base[--length] = '\0';
    return base;
}

bool http_check_authority(const char *ca_file, struct error *why)
{
    return !ca_file || access(ca_file, R_OK) == 0 || error_system(why, "cannot read %s", ca_file);
}

/* A bundled libcurl looks for authorities where its builder kept them, and not in this machine's
 * place. */
static void use_system_authorities(CURL *handle)
{
#if LIBCURL_VERSION_NUM >= 0x075400 /* 7.84 can be asked, and no older one is bundled */
    static const char *const files[] = {
        "/etc/pki/tls/certs/ca-bundle.crt",                  /* RHEL */
        "/etc/ssl/certs/ca-certificates.crt",                /* Debian, Ubuntu, Arch */
        "/etc/ssl/ca-bundle.pem",                            /* SUSE */
        "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem", /* Fedora */
    };
    char *built_in = NULL;
    curl_easy_getinfo(handle, CURLINFO_CAINFO, &built_in);
    if (!built_in || access(built_in, F_OK) == 0)
        return;
    /* With none, libcurl is to distrust every server, not to miss its file. */
    const char *found = NULL;
    for (size_t i = 0; !found && i < COUNT_OF(files); i++)
        if (access(files[i], R_OK) == 0)
            found = files[i];
    curl_easy_setopt(handle, CURLOPT_CAINFO, found);
#else
    (void)handle;
#endif
}

CURL *http_new_handle(int timeout_s, const char *ca_file)
{
    CURL *handle = curl_easy_init();
    if (!handle)
        abort();
    /* On a cluster, http_proxy is the way out to the internet: no place for our password. */
    curl_easy_setopt(handle, CURLOPT_PROXY, "");
    curl_easy_setopt(handle, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(handle, CURLOPT_USERAGENT, "jobvitals/" JOBVITALS_VERSION);
    curl_easy_setopt(handle, CURLOPT_CONNECTTIMEOUT, timeout_s ? CONNECT_TIMEOUT_S : 0L);
    curl_easy_setopt(handle, CURLOPT_TIMEOUT, (long)timeout_s);
    use_system_authorities(handle);
    if (ca_file) {
        curl_easy_setopt(handle, CURLOPT_CAINFO, ca_file);
        curl_easy_setopt(handle, CURLOPT_CAPATH, NULL);
    }
    return handle;
}

static size_t receive(char *bytes, size_t size, size_t count, void *context)
{
    struct http_call *call = context;
    curl_easy_getinfo(call->handle, CURLINFO_RESPONSE_CODE, &call->status);
    buffer_append(call->reply, bytes, size * count);
    call->is_too_long =
        call->reply->length > (call->status == 200 ? call->limit_bytes : call->error_limit_bytes);
    return call->is_too_long ? 0 : size * count;
}

void http_perform(CURL *handle, struct http_call *call)
{
    struct curl_slist *headers = curl_slist_append(NULL, "Expect:");
    for (const char *const *header = call->headers; *header; header++)
        headers = curl_slist_append(headers, *header);
    call->handle = handle;
    buffer_resize(call->reply, 0);
    curl_easy_setopt(handle, CURLOPT_URL, call->url);
    curl_easy_setopt(handle, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(handle, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)call->body.length);
    curl_easy_setopt(handle, CURLOPT_POSTFIELDS, call->body.start);
    if (!call->body.start)
        curl_easy_setopt(handle, CURLOPT_HTTPGET, 1L);
    curl_easy_setopt(handle, CURLOPT_WRITEFUNCTION, receive);
    curl_easy_setopt(handle, CURLOPT_WRITEDATA, call);
    curl_easy_setopt(handle, CURLOPT_ERRORBUFFER, call->failure);
    CURLcode result = curl_easy_perform(handle);
    curl_easy_getinfo(handle, CURLINFO_RESPONSE_CODE, &call->status);
    if (result == CURLE_OK || !*call->failure)
        text_copy(text_of(result == CURLE_OK ? "" : curl_easy_strerror(result)), call->failure,
                  sizeof call->failure);
    /* Before libcurl 7.62, an unknown authority had a code of its own. */
    call->is_untrusted = result == CURLE_PEER_FAILED_VERIFICATION;
    call->is_untrusted |= result == CURLE_SSL_CACERT;
    curl_easy_setopt(handle, CURLOPT_ERRORBUFFER, NULL);
    curl_easy_setopt(handle, CURLOPT_HTTPHEADER, NULL);
    curl_slist_free_all(headers);
}
