#include "collect/node/nfs_mounts.h"

#include <string.h>

#include "kernel/mounts.h"

/* In the order of the "bytes:" line. */
static const enum metric_id byte_counts[] = {
    METRIC_NFS_READ_BYTES,         METRIC_NFS_WRITE_BYTES,       METRIC_NFS_DIRECT_READ_BYTES,
    METRIC_NFS_DIRECT_WRITE_BYTES, METRIC_NFS_SERVER_READ_BYTES, METRIC_NFS_SERVER_WRITE_BYTES};
static const char *const nfs_types[] = {"nfs", "nfs4", NULL};

typedef ARRAY(struct text) text_list;

static bool next_nfs_mount(struct text *mountinfo, struct mount_entry *mount)
{
    while (mounts_next(mountinfo, mount))
        if (text_is_among(mount->type, nfs_types))
            return true;
    return false;
}

/* Mounts with one device number share their counters. */
static bool is_repeated(text_list *seen, struct text device)
{
    EACH (other, *seen)
        if (other->length == device.length &&
            memcmp(other->start, device.start, device.length) == 0)
            return true;
    *ARRAY_ADD(*seen) = device;
    return false;
}

static void put_mount(const struct mount_entry *mount, struct text bytes, struct text transport,
                      bool repeated, struct snapshot *out)
{
    char address[128] = "", protocol[16];
    text_copy(transport, protocol, sizeof protocol);
    struct text options = mount->options;
    for (struct text option; text_split(&options, ',', &option);)
        if (text_skip_prefix(&option, "addr="))
            text_copy(option, address, sizeof address);
    const char *const *labels =
        LABELS("export", mount->source, "mountaddr", address, "protocol", protocol);
    int64_t value;
    for (size_t i = 0; i < COUNT_OF(byte_counts) && text_integer(&bytes, &value); i++) {
        size_t new_id = out->series.count;
        size_t id = snapshot_intern(out, &metric_catalogue[byte_counts[i]], labels);
        if (id == new_id)
            out->series.items[id].stacked = repeated;
        if (id != SIZE_MAX && !out->series.items[id].present)
            snapshot_set(out, id, value);
    }
}

/* Both files list the mounts in the same order, unless one came or went between the two reads. */
bool nfs_mounts_put(struct text mountstats, struct text mountinfo, struct snapshot *out)
{
    struct mount_entry mount;
    struct text bytes = {0};
    text_list seen = {0};
    bool in_nfs = false;
    for (struct text line; text_split(&mountstats, '\n', &line);) {
        struct text key = text_word(&line);
        if (text_equals(key, "device")) { /* device SOURCE mounted on POINT with fstype TYPE */
            char source[PATH_MAX];
            mounts_unescape(text_word(&line), source);
            text_skip_words(&line, 5);
            in_nfs = text_is_among(text_word(&line), nfs_types) &&
                     next_nfs_mount(&mountinfo, &mount) && strcmp(source, mount.source) == 0;
        } else if (text_equals(key, "bytes:")) {
            bytes = line;
        } else if (in_nfs && text_equals(key, "xprt:")) {
            put_mount(&mount, bytes, text_word(&line), is_repeated(&seen, mount.device_number),
                      out);
            in_nfs = false; /* nconnect gives a line for each connection */
        }
    }
    free(seen.items);
    return seen.count;
}
