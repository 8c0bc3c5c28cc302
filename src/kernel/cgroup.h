/* Where a process's control groups are, on cgroup v1, v2 or both. */
#pragma once

#include "kernel/mounts.h"
#include "kernel/proc_parse.h"

enum cgroup_hierarchy {
    CGROUP_CPUACCT,
    CGROUP_MEMORY,
    CGROUP_UNIFIED, /* v2 */
    CGROUP_FREEZER,
    CGROUP_CPUSET,
    CGROUP_CPU,
    CGROUP_HIERARCHIES,
};

struct cgroup_directory {
    char *path;          /* NULL if there is none */
    size_t mount_length; /* ancestors end where the path is this long */
};

struct cgroup {
    struct cgroup_directory in[CGROUP_HIERARCHIES];
};

/* The groups of a process that may move. Zero is valid. */
struct cgroup_place {
    struct cgroup group;
    char *memberships; /* the text of its file `cgroup` that they were found from */
};

void cgroup_locate(const char *root, pid_t pid, struct cgroup *out);
/* Reads the mount table only if the process has moved. One that has gone keeps its place. */
void cgroup_place_update(struct cgroup_place *place, const char *root, pid_t pid);
struct cgroup_place cgroup_place_copy(const struct cgroup_place *place);
void cgroup_place_free(struct cgroup_place *place);
bool cgroup_mount_serves(const struct mount_entry *mount, enum cgroup_hierarchy hierarchy);
struct cgroup cgroup_copy(const struct cgroup *cgroup);
/* Whether all its folders are still there. */
bool cgroup_exists(const struct cgroup *cgroup);
void cgroup_forget(struct cgroup *cgroup, enum cgroup_hierarchy hierarchy);
/* The length of the parent of the path's first `length` bytes; 0 at the top. */
size_t cgroup_parent_length(const struct cgroup_directory *directory, size_t length);
/* The paths of the groups directly below one. The caller frees them. */
string_list cgroup_list_children(const char *path);
/* Adds the processes in the group and below it. False if they cannot be listed, or if there are
 * more than `limit`. */
bool cgroup_list_processes(const char *path, size_t limit, pid_list *out);
/* The directory to list a scheduled job's processes in; NULL if there is none. */
const char *cgroup_listing_path(const struct cgroup *group);
void cgroup_free(struct cgroup *cgroup);
