/* The state and speed of each network interface. */
#include <string.h>

#include "base/file.h"
#include "collect/collector.h"
#include "collect/node/network.h"

static const struct {
    const char *name;
    enum metric_id metric;
} numbers[] = {
    {"carrier", METRIC_NET_CARRIER},
    {"carrier_changes", METRIC_NET_CARRIER_CHANGES},
    {"mtu", METRIC_NET_MTU},
    {"speed", METRIC_NET_SPEED}, /* in Mbit/s; -1 if unknown */
};

static bool put_interface(const char *root, struct text name, struct snapshot *out)
{
    char device[64];
    text_copy(name, device, sizeof device);
    char *state = file_read_line("%s/sys/class/net/%s/operstate", root, device);
    if (!state)
        return false;
    snapshot_put(out, METRIC_NET_UP, LABELS("device", device), strcmp(state, "up") == 0);
    free(state);
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        int64_t value;
        if (file_read_integer(&value, "%s/sys/class/net/%s/%s", root, device, numbers[i].name) &&
            value >= 0)
            snapshot_put(out, numbers[i].metric, LABELS("device", device), value);
    }
    return true;
}

/* /sys can show another network namespace than ours, so the names come from /proc. */
static bool sample_link(void *state, struct tick *tick, struct error *why)
{
    (void)state;
    if (!collect_read(tick, "/proc/net/dev", NULL, why))
        return false;
    bool any = false;
    struct text lines = buffer_text(&tick->scratch);
    for (struct text line; text_split(&lines, '\n', &line);) {
        struct text name = network_take_name(&line);
        any |= name.length && put_interface(tick->env->root, name, tick->out);
    }
    return any || error_set(why, "/sys/class/net has none of the interfaces");
}

const struct collector link_collector = {
    .name = "link",
    .about = "state and speed of network interfaces",
    .headline_metrics = METRICS(METRIC_NET_UP),
    .may_block = true, /* on the lock of the whole network stack */
    .sample = sample_link,
};
