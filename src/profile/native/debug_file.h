/* Finds the files that hold a binary's debug information, on this machine only. */
#pragma once

#include "profile/native/binary.h"

struct debug_search {
    const char *root;      /* the process's own, which is tried before ours */
    const char *directory; /* such as /usr/lib/debug */
    const char *path;      /* of the binary */
};

/* By build id, then by .gnu_debuglink. A file from another build is passed over. */
bool debug_file_find(const struct binary *binary, const struct debug_search *search,
                     struct binary *out);
/* The file into which dwz has moved what several debug files have in common. */
bool debug_file_find_common(const struct binary *referrer, const char *link, struct text build_id,
                            const struct debug_search *search, struct binary *out);
