#include "cluster/authorities.h"

#include <unistd.h>

#include "base/alloc.h"

void authorities_use_system(CURL *handle)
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
