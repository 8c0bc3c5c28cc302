/* The NFS client: its remote calls, and the traffic of each mount. */
#include <string.h>

#include "base/file.h"
#include "collect/collector.h"
#include "collect/node/nfs_mounts.h"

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

/* A container's network namespace can lack the counts of calls, and still have mounts. */
static bool sample_nfs(void *state, struct tick *tick, struct error *why)
{
    const struct collect_env *env = state;
    bool found = file_read(&tick->scratch, "%s/proc/net/rpc/nfs", env->root);
    if (found)
        put_calls(buffer_text(&tick->scratch), tick->out);
    struct buffer mountinfo = {0};
    if (file_read(&tick->scratch, "%s/proc/self/mountstats", env->root) &&
        strstr(tick->scratch.bytes, "nfs") &&
        file_read(&mountinfo, "%s/proc/self/mountinfo", env->root))
        found |= nfs_mounts_put(buffer_text(&tick->scratch), buffer_text(&mountinfo), tick->out);
    buffer_free(&mountinfo);
    return found || error_coded(why, REASON_NO_HARDWARE, "the NFS client is not in use");
}

const struct collector nfs_collector = {
    .name = "nfs",
    .about = "calls and traffic of the NFS client",
    .headline_metrics = METRICS(METRIC_NFS_CALLS),
    .sample = sample_nfs,
};
