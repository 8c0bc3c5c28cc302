/* Which certificate authorities libcurl trusts when the user names none. */
#pragma once

#include <curl/curl.h>

/* A bundled libcurl looks where its builder kept them. This points it to this machine's. */
void authorities_use_system(CURL *handle);
