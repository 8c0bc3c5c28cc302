#include "cluster/http.h"

#include <string.h>
#include <unistd.h>

#include "base/alloc.h"
#include "cluster/authorities.h"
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

CURL *http_new_plain_handle(void)
{
    CURL *handle = curl_easy_init();
    if (!handle)
        abort();
    /* On a cluster, http_proxy is the way out to the internet: no place for our password. */
    curl_easy_setopt(handle, CURLOPT_PROXY, "");
    curl_easy_setopt(handle, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(handle, CURLOPT_USERAGENT, "jobvitals/" JOBVITALS_VERSION);
    authorities_use_system(handle);
    return handle;
}

CURL *http_new_handle(int timeout_s, const char *ca_file)
{
    CURL *handle = http_new_plain_handle();
    curl_easy_setopt(handle, CURLOPT_CONNECTTIMEOUT, CONNECT_TIMEOUT_S);
    curl_easy_setopt(handle, CURLOPT_TIMEOUT, (long)timeout_s);
    if (ca_file) {
        curl_easy_setopt(handle, CURLOPT_CAINFO, ca_file);
        curl_easy_setopt(handle, CURLOPT_CAPATH, NULL);
    }
    return handle;
}

bool http_is_untrusted(CURLcode result)
{
    /* Before libcurl 7.62, an unknown authority had a code of its own. */
    bool is_untrusted = result == CURLE_PEER_FAILED_VERIFICATION;
    is_untrusted |= result == CURLE_SSL_CACERT;
    return is_untrusted;
}
