/* The NFS client: its remote calls, and the traffic of each mount. */
#include <string.h>

#include "base/file.h"
#include "collect/collector.h"
#include "kernel/mounts.h"

/* In the kernel's order, spelt as node_exporter's labels are. The two marked - are LayoutGet and
 * GetDeviceInfo: node_exporter swaps them, so either spelling would mislead somebody. */
static const struct {
    const char *key, *version, *methods;
} protocols[] = {
    {"proc2", "2",
     "Null GetAttr SetAttr Root Lookup ReadLink Read WrCache Write Create Remove Rename Link "
     "SymLink MkDir RmDir ReadDir FsStat"},
    {"proc3", "3",
     "Null GetAttr SetAttr Lookup Access ReadLink Read Write Create MkDir SymLink MkNod Remove "
     "RmDir Rename Link ReadDir ReadDirPlus FsStat FsInfo PathConf Commit"},
    {"proc4", "4",
     "Null Read Write Commit Open OpenConfirm OpenNoattr OpenDowngrade Close Setattr FsInfo Renew "
     "SetClientID SetClientIDConfirm Lock Lockt Locku Access Getattr Lookup LookupRoot Remove "
     "Rename Link Symlink Create Pathconf StatFs ReadLink ReadDir ServerCaps DelegReturn GetACL "
     "SetACL FsLocations ReleaseLockowner Secinfo FsidPresent ExchangeID CreateSession "
     "DestroySession Sequence GetLeaseTime ReclaimComplete - - LayoutCommit "
     "LayoutReturn SecinfoNoName TestStateID FreeStateID GetDeviceList BindConnToSession "
     "DestroyClientID Seek Allocate DeAllocate LayoutStats Clone"},
};

static void put_next(struct text *line, enum metric_id metric, const char *const *labels,
                     struct snapshot *out)
{
    int64_t value;
    if (text_integer(line, &value))
        snapshot_put(out, metric, labels, value);
}

static void put_methods(struct text line, const char *version, struct text methods,
                        struct snapshot *out)
{
    text_skip_words(&line, 1); /* how many follow */
    for (struct text word; (word = text_word(&methods)).length;) {
        char method[32];
        text_copy(word, method, sizeof method);
        if (text_equals(word, "-"))
            text_skip_words(&line, 1);
        else
            put_next(&line, METRIC_NFS_REQUESTS, LABELS("method", method, "proto", version), out);
    }
}

static void put_calls(struct text lines, struct snapshot *out)
{
    for (struct text line; text_split(&lines, '\n', &line);) {
        struct text key = text_word(&line);
        if (text_equals(key, "net")) {
            text_skip_words(&line, 1);
            put_next(&line, METRIC_NFS_PACKETS, LABELS("protocol", "udp"), out);
            put_next(&line, METRIC_NFS_PACKETS, LABELS("protocol", "tcp"), out);
            put_next(&line, METRIC_NFS_CONNECTIONS, NULL, out);
        } else if (text_equals(key, "rpc")) {
            put_next(&line, METRIC_NFS_CALLS, NULL, out);
            put_next(&line, METRIC_NFS_RETRANSMISSIONS, NULL, out);
            put_next(&line, METRIC_NFS_REFRESHES, NULL, out);
        }
        for (size_t i = 0; i < COUNT_OF(protocols); i++)
            if (text_equals(key, protocols[i].key))
                put_methods(line, protocols[i].version, text_of(protocols[i].methods), out);
    }
}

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

/* Both files list the mounts in the same order, unless one came or went between the two reads.
 * Nothing here talks to a server. False if nothing is mounted over NFS. */
static bool put_mounts(struct text mountstats, struct text mountinfo, struct snapshot *out)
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

/* A container's network namespace can lack the counts of calls, and still have mounts. */
static bool sample_nfs(void *state, struct tick *tick, struct error *why)
{
    (void)state;
    bool found = file_read(&tick->scratch, "%s/proc/net/rpc/nfs", tick->env->root);
    if (found)
        put_calls(buffer_text(&tick->scratch), tick->out);
    struct buffer mountinfo = {0};
    if (collect_read(tick, "/proc/self/mountstats", NULL, why) &&
        strstr(tick->scratch.bytes, "nfs") &&
        file_read(&mountinfo, "%s/proc/self/mountinfo", tick->env->root))
        found |= put_mounts(buffer_text(&tick->scratch), buffer_text(&mountinfo), tick->out);
    buffer_free(&mountinfo);
    return found || error_coded(why, REASON_NO_HARDWARE, "the NFS client is not in use");
}

const struct collector nfs_collector = {
    .name = "nfs",
    .about = "calls and traffic of the NFS client",
    .headline_metrics = METRICS(METRIC_NFS_CALLS),
    .sample = sample_nfs,
};
