/* The traffic of each NFS mount. Nothing here talks to a server. */
#pragma once

#include "recording/series_index.h"

/* Takes the two files of /proc/self. False if nothing is mounted over NFS. */
bool nfs_mounts_put(struct text mountstats, struct text mountinfo, struct snapshot *out);
