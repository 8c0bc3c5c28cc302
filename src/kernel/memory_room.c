#include "kernel/memory_room.h"

#include <math.h>
#include <string.h>

#include "base/file.h"
#include "base/number.h"

/* cgroup v1 spells "no limit" as a number near INT64_MAX. */
#define NO_LIMIT_FROM (INT64_MAX / 2)

struct memory_files {
    const char *limit, *usage;
    const char *reclaimable[3]; /* keys of memory.stat */
};

static const struct memory_files of_v1 = {
    "limit_in_bytes", "usage_in_bytes", {"total_active_file", "total_inactive_file"}};
static const struct memory_files of_v2 = {
    "max", "current", {"active_file", "inactive_file", "slab_reclaimable"}};

static double room_in_group(const char *path, int length, const struct memory_files *files)
{
    int64_t limit, used, bytes;
    if (!file_read_integer(&limit, "%.*s/memory.%s", length, path, files->limit) ||
        limit >= NO_LIMIT_FROM ||
        !file_read_integer(&used, "%.*s/memory.%s", length, path, files->usage))
        return NAN;
    struct buffer stat = {0};
    double room = (double)limit - (double)used;
    file_read(&stat, "%.*s/memory.stat", length, path);
    for (size_t i = 0; i < COUNT_OF(files->reclaimable) && files->reclaimable[i]; i++)
        if (text_keyed_integer(buffer_text(&stat), files->reclaimable[i], &bytes))
            room += (double)bytes;
    buffer_free(&stat);
    return not_below_zero(room);
}

double memory_room_bytes(const char *root, const struct cgroup *group)
{
    int64_t available_kib;
    double room = file_read_keyed(&available_kib, "MemAvailable", "%s/proc/meminfo", root)
                      ? (double)available_kib * KIB
                      : NAN;
    bool is_v1 = group->in[CGROUP_MEMORY].path;
    const struct cgroup_directory *own = &group->in[is_v1 ? CGROUP_MEMORY : CGROUP_UNIFIED];
    for (size_t length = own->path ? strlen(own->path) : 0; length;
         length = cgroup_parent_length(own, length))
        room = fmin(room, room_in_group(own->path, (int)length, is_v1 ? &of_v1 : &of_v2));
    return room;
}
